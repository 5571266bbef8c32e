import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bash, delegate, write } from "../support/calls.ts";
import { call } from "../support/model.ts";

/** Each agent's task is its id. `true` is a child in the background. */
const CHILDREN = { 1: [true, false], 1.1: [true] };
const AGENTS = ["1", "1.1", "1.2", "1.1.1"];
const parentOf = (agent) => agent.slice(0, -2);

const CUT = /\n\[… \d+ characters left out …\]\n/;

/** A compaction may take the middle out of a text of the latest turn. */
function stillSays(text, earlier) {
  const [now, then] = [text, earlier].map((each) => each.split(CUT));
  return now.length === 1 ? text.startsWith(earlier) : then[0].startsWith(now[0]) && then.at(-1).endsWith(now.at(-1));
}

/** What a step's command does to the project. It may be cut short anywhere, and run again. */
const changesOf = (agent, step) =>
  [
    `echo ${agent}/${step} | tee -a steps >> board`,
    `mkdir -p ${agent}`,
    `printf '\\0${step}' > ${agent}/new`,
    `chmod ${step % 2 ? 755 : 644} ${agent}/new`,
    `mv ${agent}/new ${agent}/${step}`,
    `ln -sfn ${step} ${agent}/latest`,
    `rm -f ${agent}/${step - 3} old-${agent}`,
  ].join("; ");

/**
 * The model of one run's four agents, and the witness of what they do. Each writes numbered steps to one file, until
 * there is no fault left. It finds its place from the conversation alone: a step that Brood has lost is done again.
 * Every step also changes files in the project, by its command and by `edit` or `write`.
 */
export class Crew {
  #log;
  /** By agent and by turn: what it had been told since its latest reply. */
  #told = new Map();
  /** By agent: how many steps it has been seen to finish. */
  #steps = new Map();
  #setbacks = [];

  constructor(log, project) {
    this.#log = log;
    writeFileSync(join(project, "board"), AGENTS.map((agent) => `<${agent}>\n`).join(""));
    for (const agent of AGENTS) writeFileSync(join(project, `old-${agent}`), "start\n");
  }

  /** Notes where a request stands. `turn` and `step` are those of the reply that it follows. */
  hear({ messages }) {
    const agent = /^[\d.]+/.exec(messages[0].text)[0];
    const latest = messages.findLastIndex(({ role }) => role === "assistant");
    const [turn = 0, step = 0] = /^Turn (\d+), step (\d+)/.exec(messages[latest]?.text)?.slice(1).map(Number) ?? [];
    const news = turn === 0 ? [] : messages.slice(latest + 1).map(({ text }) => text);
    const told = this.#told.get(agent) ?? this.#told.set(agent, []).get(agent);
    if (turn < told.length - 1) this.#setbacks.push(`${agent} went back from turn ${told.length - 1} to ${turn}`);
    const earlier = told[turn] ?? [];
    for (const [index, text] of earlier.entries())
      if (!stillSays(news[index] ?? "", text)) this.#setbacks.push(`${agent} forgot "${text}"`);
    told[turn] = news.map((text, index) => (CUT.test(text) && earlier[index]) || text);

    const wasCommand = messages[latest]?.text.endsWith("runs");
    const isInDoubt = wasCommand && !news[0].startsWith("finished");
    if (!isInDoubt) this.#steps.set(agent, Math.max(step, this.#steps.get(agent) ?? 0));
    return { agent, turn, step, news, isInDoubt, wasInterrupted: isInDoubt && news[0].includes("interrupted") };
  }

  /** A command that `lingers` stays for a fault to hit, with one process that has left its group. */
  reply({ agent, turn, step, isInDoubt }, { isOver, lingers }) {
    const says = (step, what) => `Turn ${turn + 1}, step ${step}, ${what}`;
    if (turn === 0 && CHILDREN[agent]) {
      const calls = CHILDREN[agent].map((background, index) => delegate(`${agent}.${index + 1}`, { background }));
      return [says(0, "delegates"), ...calls];
    }
    if (isOver && !isInDoubt) return [says(step, `<answer of ${agent}>`)];

    const next = isInDoubt ? step : step + 1;
    const name = `${agent}/${next}`;
    // As Brood asks, it looks before it repeats a command whose outcome is unknown. Any other it runs blindly.
    const look = isInDoubt ? `grep -qs '^${name} ' "$LOG" || ` : "";
    const linger = lingers ? `export LEFT_BY=${this.lingererOf(agent, turn + 1)}; setsid sleep 600 & sleep 5; ` : "";
    return [
      says(next, "runs"),
      bash(`${look}echo "${name} $TRACEPARENT" >> "$LOG"; ${changesOf(agent, next)}; ${linger}echo finished`),
      next % 2 === 1
        ? call("edit", { path: "board", edits: [{ oldText: `<${agent}>`, newText: `<${agent}> ${next}` }] })
        : write(`notes/${agent}-${next % 3}`, name),
    ];
  }

  lingererOf = (agent, turn) => `${this.#log}/${agent}/${turn}`;

  toldTo = (agent) => this.#told.get(agent)?.flat().join("\n") ?? "";

  /** The file's lines: a step's name, and the span that its command ran in. */
  written() {
    const lines = existsSync(this.#log) ? readFileSync(this.#log, "utf8").split("\n").slice(0, -1) : [];
    return lines.map((line) => ({ name: line.split(" ")[0], span: line.split("-")[2] }));
  }

  verdict() {
    const [lost, repeated] = [[...this.#setbacks], []];
    const expectOnce = (what, times) => {
      if (times !== 1) (times === 0 ? lost : repeated).push(`${what} ${times} times`);
    };
    const written = Map.groupBy(this.written(), ({ name }) => name);
    const finished = [...this.#steps].flatMap(([agent, count]) =>
      Array.from({ length: count }, (_, index) => `${agent}/${index + 1}`),
    );
    for (const name of new Set([...finished, ...written.keys()])) {
      expectOnce(`step ${name} was written`, written.get(name)?.length ?? 0);
    }
    for (const agent of AGENTS.slice(1)) {
      const told = this.toldTo(parentOf(agent));
      // An agent that hears from a child after its answer gives another, and both are handed on.
      const answers = told.match(new RegExp(`Turn \\d+, step \\d+, <answer of ${agent}>`, "g")) ?? [];
      if (answers.length === 0) lost.push(`no answer of ${agent} arrived`);
      for (const [answer, all] of Map.groupBy(answers, String)) expectOnce(`"${answer}" arrived`, all.length);
    }
    return { lost, repeated };
  }
}
