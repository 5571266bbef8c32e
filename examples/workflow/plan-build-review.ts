// brood run --workflow examples/workflow/plan-build-review.ts "Add a --verbose flag"
import type { Workflow, WorkflowStep } from "brood";

const ROUNDS = 3;
const REVIEW = {
  type: "object",
  properties: { faults: { type: "array", items: { type: "string" } } },
  required: ["faults"],
};

const planBuildReview: Workflow = async ({ task, delegate }) => {
  // A step that does not succeed rejects, which fails the run.
  const step = async (step: WorkflowStep) => (await delegate(step)).result;

  const plan = await step({ key: "plan", agent: "scout", task: `Plan this change, file by file:\n\n${task}` });
  let account = await step({ key: "build", task: `Make this change:\n\n${task}\n\nThe plan:\n\n${plan}` });

  for (let round = 1; ; round++) {
    const review = await step({
      key: `review ${round}`,
      agent: "scout",
      task: `Review the files, and list only real faults. The goal was:\n\n${task}\n\nThe author says:\n\n${account}`,
      schema: REVIEW,
    });
    const { faults }: { faults: string[] } = JSON.parse(review);
    if (faults.length === 0) return account;

    const list = faults.map((fault) => `- ${fault}`).join("\n");
    if (round === ROUNDS) throw new Error(`Faults remain after ${ROUNDS} reviews:\n${list}`);
    const fixed = await step({ key: `fix ${round}`, task: `Fix these faults:\n\n${list}\n\nThe goal:\n\n${task}` });
    account += `\n\n${fixed}`;
  }
};

export default planBuildReview;
