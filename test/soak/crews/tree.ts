import { delegate } from "../../support/calls.ts";
import { call } from "../../support/model.ts";
import { SteppingCrew } from "./stepping.ts";

/** `true` is a child in the background. */
const CHILDREN = { 1: [true, false], 1.1: [true] };
const AGENTS = ["1", "1.1", "1.2", "1.1.1"];
export const LEAVES = AGENTS.filter((agent) => !CHILDREN[agent]);
export const parentOf = (agent) => agent.slice(0, -2);

/** Four agents on three levels, in one folder and some shared files. Each takes steps until there is no fault left. */
export class TreeCrew extends SteppingCrew {
  prepare() {
    this.site.put("board", AGENTS.map((agent) => `<${agent}>\n`).join(""));
    for (const agent of AGENTS) this.site.put(`old-${agent}`, "start\n");
    if (this.plan.isInPool) this.site.commitAll();
    return {};
  }

  hear(request) {
    const place = super.hear(request);
    return place.turn === 0 && CHILDREN[place.agent] ? { ...place, spots: [] } : place;
  }

  reply(place, how) {
    const { agent, turn, isInDoubt } = place;
    if (turn > 0 || !CHILDREN[agent]) return how.isOver && !isInDoubt ? this.answer(place) : this.takeStep(place, how);
    const calls = CHILDREN[agent].map((background, index) => this.delegation(`${agent}.${index + 1}`, { background }));
    return [this.says(place, "delegates"), ...calls];
  }

  delegation(child, options) {
    return delegate(child, options);
  }

  furtherChanges(agent, step) {
    const edit = call("edit", { path: "board", edits: [{ oldText: `<${agent}>`, newText: `<${agent}> ${step}` }] });
    return {
      commands: [`echo ${agent}/${step} | tee -a steps >> board`, `rm -f old-${agent}`],
      call: step % 2 === 1 ? edit : super.furtherChanges(agent, step).call,
    };
  }

  judge(events) {
    super.judge(events);
    for (const agent of AGENTS.slice(1)) {
      const told = this.witness.toldTo(parentOf(agent));
      // An agent that hears from a child after its answer gives another, and both are handed on.
      const answers = told.match(new RegExp(`Turn \\d+, step \\d+, <answer of ${agent}>`, "g")) ?? [];
      this.findings.add("lost steps", answers.length === 0 && `no answer of ${agent} arrived`);
      for (const [answer, all] of Map.groupBy(answers, String))
        this.findings.expectOnce(`"${answer}" arrived`, all.length);
    }
  }
}
