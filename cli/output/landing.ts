import { plural } from "../../dashboard/text.ts";
import type { TaskLanding } from "../../orchestrator/runs/land.ts";
import { subjectOf } from "../../state/tree.ts";
import { clipLine } from "../../system/text/clip.ts";
import { quoteWord } from "../../system/text/shell-word.ts";

const ID_CHARACTERS = 60;
const COMMIT_CHARACTERS = 10;

interface Asked {
  run: string;
  branch: string;
  verify?: string;
}

/** A task's line, and below it all that a person needs to go on. */
export function describeTask(task: TaskLanding, asked: Asked): string {
  const { agent, id, index, total } = task;
  const count = total > 1 ? `[${String(index).padStart(String(total).length)}/${total}] ` : "";
  const name = `${count}${subjectOf(agent)}${id === undefined ? "" : ` (${clipLine(id, ID_CHARACTERS)})`}`;
  const [what, ...more] = describeOutcome(task, asked);
  return [`${name} ${what}`, ...more.map((line) => `    ${line}`)].join("\n");
}

export function describeTotals(tasks: TaskLanding[], { branch }: Asked): string {
  const having = (outcome: TaskLanding["outcome"]) => tasks.filter((task) => task.outcome === outcome);
  const [made, present, unchanged] = [having("committed").length, having("present").length, having("unchanged").length];
  const left = having("left out").map(({ agent }) => agent);
  return [
    made > 0 ? `Made ${plural(made, "commit")} on ${branch}.` : "Made no commit.",
    present > 0 && `Already there: ${present}.`,
    unchanged > 0 && `With nothing to commit: ${unchanged}.`,
    left.length > 0 && `Left out: ${left.length === 1 ? "agent" : "agents"} ${left.join(", ")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function mergeCommand({ run, branch, verify }: Asked, agent?: string): string {
  const words = [run, ...(agent ? [agent] : []), "--branch", branch, ...(verify ? ["--verify", verify] : [])];
  return `brood merge ${words.map(quoteWord).join(" ")}`;
}

function describeOutcome(task: TaskLanding, asked: Asked): string[] {
  switch (task.outcome) {
    case "committed":
      return [`landed as ${task.commit.slice(0, COMMIT_CHARACTERS)}: ${plural(task.files, "file")}.`, ...task.notes];
    case "present":
      return [`is already ${task.branch ? `on ${task.branch}` : "in HEAD"}.`, ...task.notes];
    case "unchanged":
      return [task.notes.length > 0 ? "left nothing to commit." : "changed nothing.", ...task.notes];
    case "left out": {
      const output = task.output ? task.output.split("\n").map((line) => `| ${line}`) : [];
      return [`is left out: ${task.reason.replace(/\.$/, "")}.`, ...output, ...nextSteps(task, asked)];
    }
  }
}

function nextSteps({ kind, agent, trailer }: TaskLanding & { outcome: "left out" }, asked: Asked): string[] {
  const { run, branch } = asked;
  const again = mergeCommand(asked, agent);
  const byHand = (what: string, flag = "") => [
    `To ${what}, with ${branch} checked out: brood merge ${run} ${agent}${flag}`,
    `Then commit that with: git commit --trailer ${quoteWord(trailer ?? "")}`,
  ];
  switch (kind) {
    case "conflict":
      return byHand("resolve it", " --markers");
    case "uncommitted":
      return [`Commit those files as the agent found them, and then: ${again}`];
    case "secret":
      return byHand("take the secret out");
    case "rejected":
      return [`To try again: ${again}`, ...byHand("fix it")];
    case "unusable":
      return [`To review: brood diff ${run} ${agent}`];
  }
}
