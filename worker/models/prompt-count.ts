import { callsOf, textOf } from "../../protocol/conversation.ts";
import type { Failure } from "../../protocol/failure.ts";
import type { ModelRequest } from "./model-api.ts";

type Prompt = Pick<ModelRequest, "model" | "system" | "tools" | "conversation">;

/** No server has a smaller window, so a smaller count is not that of a prompt which was cut to fit. */
const SMALLEST_CUT = 1024;
/** No tokenizer makes fewer tokens of a text than it has of these. */
const WORD = /[a-z\d]{1,16}|[^\0-\x7f]{1,8}/gi;
/** Templates drop a few words here and there, such as an earlier turn's markers. */
const SLACK = 200;

/** Compares a server's count of one agent's prompts with what was sent, since some servers cut one without a word. */
export class PromptCounts {
  /** Servers that leave out what they had cached, or that make their figures up. Nothing can be told from those. */
  readonly #unreliable = new Set<string>();
  #last?: { model: string; system: string; counted: number; words: number };

  /** `estimate` is the likely count, where the words are the least. */
  check(prompt: Prompt, counted: number, estimate: number): Failure | undefined {
    const { name, isHosted } = prompt.model;
    if (isHosted || this.#unreliable.has(name)) return undefined;
    const words = wordsIn(prompt);
    if (counted < SMALLEST_CUT) {
      if (counted < words) this.#unreliable.add(name);
      return undefined;
    }
    const isAtWindow = estimate > 1.2 * counted && [counted, counted + 1].some((size) => Math.log2(size) % 1 === 0);
    if (counted >= words - SLACK && !isAtWindow && !this.#hasLostTurns(prompt, counted, words)) {
      this.#last = { model: name, system: prompt.system, counted, words };
      return undefined;
    }
    return {
      cause: "overflow",
      detail: "cut",
      limit: counted,
      message: `The server cut the prompt: it counted ${counted} tokens, and about ${estimate} were sent.`,
    };
  }

  /** Call it when a conversation has lost a part, so that the next count may well be lower. */
  forget(): void {
    this.#last = undefined;
  }

  /** A conversation that has only grown must count for more. Its reasoning may not, since templates drop that. */
  #hasLostTurns({ model, system, conversation }: Prompt, counted: number, words: number): boolean {
    const last = this.#last;
    if (last?.model !== model.name || last.system !== system || last.counted === counted || words < last.words)
      return false;
    const mayShrink = conversation.some(
      (entry) => entry.role === "assistant" && entry.parts.some(({ native }) => native),
    );
    return !mayShrink && counted - last.counted < 0.8 * (words - last.words) - SLACK;
  }
}

function wordsIn({ system, tools, conversation }: Prompt): number {
  const texts = conversation.flatMap((entry) =>
    entry.role === "user"
      ? entry.text
      : [textOf(entry), ...callsOf(entry).map(({ id }) => entry.results[id]?.text ?? "")],
  );
  let words = 0;
  for (const text of [system, ...tools.map(({ description }) => description), ...texts])
    for (WORD.lastIndex = 0; WORD.test(text); ) words++;
  return words;
}
