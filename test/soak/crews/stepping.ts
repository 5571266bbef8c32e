import { existsSync } from "node:fs";
import { join } from "node:path";
import { bash, write } from "../../support/calls.ts";
import { only } from "../../support/journal.ts";
import { processesWith } from "../../support/program.ts";
import { Crew } from "./crew.ts";
import { nextTurnOf, Witness } from "./witness.ts";

/** Stays for a fault to hit, with one process that has left its group. `file` gets its pid, and marks them both. */
export const linger = (file) =>
  `{ export LEFT_BY=${file}; setsid sleep 600 >/dev/null 2>&1 & echo $$ > ${file}; sleep 5; }`;

/** What a step's command does to its agent's folder. It may be cut short anywhere, and run again. */
const changesOf = (agent, step) => [
  `printf '\\0${step}' > ${agent}/new`,
  `chmod ${step % 2 ? 755 : 644} ${agent}/new`,
  `mv ${agent}/new ${agent}/${step}`,
  `ln -sfn ${step} ${agent}/latest`,
  `rm -f ${agent}/${step - 3}`,
];

/**
 * Agents that take numbered steps. A step's command adds a line to a log outside the project, which nothing restores,
 * and one to a file in the project. Both must have each step once. It changes other files too, and so does a second call.
 */
export class SteppingCrew extends Crew {
  witness = new Witness(this.findings);
  /** By agent: how many steps it has been seen to finish. */
  steps = new Map();

  /** `step` is that of the reply which the request follows. */
  hear(request) {
    const place = super.hear(request);
    const { agent, turn, said, news } = place;
    this.witness.note(place);
    const step = Number(/, step (\d+)/.exec(said)?.[1] ?? 0);
    const isInDoubt = said.endsWith("runs") && !news[0].startsWith("finished");
    if (!isInDoubt) this.steps.set(agent, Math.max(step, this.steps.get(agent) ?? 0));
    else if (news.some((text) => text.includes("interrupted"))) this.#expectEnded(agent, turn);
    return { ...place, step, isInDoubt, spots: ["command"], lingerFile: this.#lingerFile(agent, turn + 1) };
  }

  says(place, what) {
    return `${nextTurnOf(place)}, step ${place.step}, ${what}`;
  }

  answer(place) {
    return [this.says(place, `<answer of ${place.agent}>`)];
  }

  takeStep(place, { lingers }) {
    const { agent, isInDoubt, lingerFile } = place;
    const step = isInDoubt ? place.step : place.step + 1;
    const name = `${agent}/${step}`;
    // As Brood asks, it looks before it repeats a command whose outcome is unknown. Any other it runs blindly.
    const append = (file) =>
      `${isInDoubt ? `grep -qs '^${name} ' ${file} || ` : ""}echo "${name} $TRACEPARENT" >> ${file}`;
    const { commands, call } = this.furtherChanges(agent, step);
    const parts = [append("$SOAK/log"), `mkdir -p ${agent}`, append(`${agent}/steps`), ...changesOf(agent, step)];
    return [
      this.says({ ...place, step }, "runs"),
      bash([...parts, ...commands, ...(lingers === "command" ? [linger(lingerFile)] : []), "echo finished"].join("; ")),
      call,
    ];
  }

  furtherChanges(agent, step) {
    return { commands: [], call: write(`notes/${agent}-${step % 3}`, `${agent}/${step}`) };
  }

  /** The lines of a log: a step's name, and the span that it ran in. */
  written(file = "../log") {
    return this.site.lines(file).map((line) => ({ name: line.split(" ")[0], span: line.split("-").at(-2) }));
  }

  spansSeen() {
    return this.written().map(({ span }) => span);
  }

  judge(events) {
    const finished = [...this.steps].flatMap(([agent, count]) =>
      Array.from({ length: count }, (_, index) => `${agent}/${index + 1}`),
    );
    const records = {
      "the log": this.plan.isInPool ? this.#withoutThawed(events) : this.written(),
      "the project": [...this.steps.keys()].flatMap((agent) => this.written(`${agent}/steps`)),
    };
    for (const [where, lines] of Object.entries(records)) {
      const byName = Map.groupBy(lines, ({ name }) => name);
      for (const name of new Set([...finished, ...byName.keys()]))
        this.findings.expectOnce(`step ${name} is in ${where}`, byName.get(name)?.length ?? 0);
    }
    this.findings.tally({ steps: finished.length });
  }

  /** A command on a machine that thaws may write its line after a later call has looked, found none, and written it. */
  #withoutThawed(events) {
    const cutOff = new Map(only(events, "tool.ended", { status: "interrupted" }).map(({ span, seq }) => [span, seq]));
    const began = new Map(only(events, "tool.started").map(({ span, seq }) => [span, seq]));
    return this.written().filter(
      ({ name, span }, index, all) =>
        !all.slice(0, index).some((other) => other.name === name && began.get(other.span) > cutOff.get(span)),
    );
  }

  #lingerFile(agent, turn) {
    return join(this.site.folder, `lingerer-${agent}-${turn}`);
  }

  #expectEnded(agent, turn) {
    const file = this.#lingerFile(agent, turn);
    // A pool goes on without a machine that is frozen, whose processes end when it thaws.
    if (this.plan.isInPool || !existsSync(file)) return;
    for (const { pid, command } of processesWith(`LEFT_BY=${file}`))
      this.findings.add("orphans", `${pid} ${command}, when ${agent} went on`);
  }
}
