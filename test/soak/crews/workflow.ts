import { SteppingCrew } from "./stepping.ts";

const STEPS_EACH = 2;
const LAST = "no more";

/** Its steps are top-level agents, so their ids are their numbers. A result that changed in a replay changes a task. */
const MODULE = `export default async ({ delegate }) => {
  const results = [];
  while (!results.some((result) => result.endsWith("${LAST}"))) {
    const ids = [1, 2, 3].map((place) => results.length + place);
    const steps = ids.map((id) => delegate({ key: "step " + id, task: id + " follows " + results.slice(-3).join("; ") }));
    for (const { result } of await Promise.all(steps)) results.push(result);
  }
  return results;
};
`;

/** A workflow that sends out three agents at a time, each with the answers of the last three, until there is no fault left. */
export class WorkflowCrew extends SteppingCrew {
  command = ["run", "Work", "--workflow", "workflow.mjs"];
  targets = ["workflow"];

  prepare() {
    this.site.put("workflow.mjs", MODULE);
    return {};
  }

  hear(request) {
    const place = super.hear(request);
    return place.step === STEPS_EACH && !place.isInDoubt ? { ...place, spots: [], isDone: true } : place;
  }

  reply(place, how) {
    if (!place.isDone) return this.takeStep(place, how);
    return [`${this.answer(place)}${how.isOver ? LAST : ""}`];
  }

  async judge(events) {
    super.judge(events);
    const output = await this.findings.outputOf(this.site.brood("wait"), "brood wait", "wrong results");
    const got = Array.from(output.matchAll(/step \d+, <answer of \d+>/g), String);
    const expected = Array.from(this.steps, (_, index) => `step ${STEPS_EACH}, <answer of ${index + 1}>`);
    this.findings.add("wrong results", `${got}` !== `${expected}` && `${expected.length} steps gave ${output}`);
    this.findings.tally({ "steps of workflows": expected.length });
  }
}
