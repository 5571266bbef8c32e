const CUT = /\n\[… \d+ characters left out …\]\n/;

/** A compaction may take the middle out of a text of the latest turn. Its note has a line of its own. */
function stillSays(text, earlier) {
  if (!CUT.test(text)) return text.startsWith(earlier);
  const lines = text.split("\n");
  return earlier.startsWith(lines[0]) && earlier.endsWith(lines.at(-1));
}

/**
 * Where a conversation stands, from its messages alone: a step that Brood has lost is therefore done again. Each task
 * begins with its agent's id, and each reply with that and its turn, since Pi's summary takes the place of the task.
 * `news` is what has come since the reply `said`.
 */
export function placeOf({ messages }) {
  const latest = messages.findLastIndex(({ role }) => role === "assistant");
  const said = messages[latest]?.text ?? "";
  const [, agent, number = 0] = /^([\d.]+): Turn (\d+)/.exec(said) ?? /^([\d.]+)/.exec(messages[0].text);
  const turn = Number(number);
  return { agent, turn, said, news: turn === 0 ? [] : messages.slice(latest + 1).map(({ text }) => text) };
}

export const nextTurnOf = ({ agent, turn }) => `${agent}: Turn ${turn + 1}`;

/** Remembers what each agent was told, and notices a conversation that goes back or forgets. */
export class Witness {
  /** By agent and by turn. */
  #told = new Map();
  #findings;

  constructor(findings) {
    this.#findings = findings;
  }

  note({ agent, turn, news }) {
    const told = this.#told.get(agent) ?? this.#told.set(agent, []).get(agent);
    const earlier = told[turn] ?? [];
    this.#findings.add(
      "lost steps",
      turn < told.length - 1 && `${agent} went back from turn ${told.length - 1} to ${turn}`,
      ...earlier.map((text, index) => !stillSays(news[index] ?? "", text) && `${agent} forgot "${text}"`),
    );
    told[turn] = news.map((text, index) => (CUT.test(text) && earlier[index]) || text);
  }

  toldTo(agent) {
    return this.#told.get(agent)?.flat().join("\n") ?? "";
  }
}
