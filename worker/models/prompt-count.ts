import { type Conversation, callsOf, textOf } from "../../protocol/conversation.ts";
import type { Failure } from "../../protocol/failure.ts";
import { estimateTokens } from "../context.ts";
import { hasExtras } from "./extras.ts";
import type { ModelRequest } from "./request.ts";

type Prompt = Pick<ModelRequest, "model" | "system" | "tools" | "conversation">;

/** No server has a smaller window, so a smaller count is not that of a prompt which was cut to fit. */
const MIN_CUT = 1024;
/** No tokenizer makes fewer tokens of a text than it has of these. */
const WORD = /[a-z\d]{1,16}|[^\0-\x7f]{1,8}/gi;
/** Templates drop a few words here and there, such as an earlier turn's markers. */
const SLACK = 200;

interface Counter {
  /** The first two different counts that were believed. */
  figures: Set<number>;
  /** It leaves out what it had cached, or makes its figures up, so nothing can be told from them. */
  isUnreliable?: boolean;
  /** The last request, if the next must count for more. Images and reasoning may be left out of that one. */
  last?: { binding: string; counted: number; words: number };
}

/** Compares a server's count of one agent's prompts with what was sent, since some servers cut one without a word. */
export class PromptCounts {
  readonly #counters = new Map<string, Counter>();
  readonly #warn: (message: string) => void;

  constructor(warn: (message: string) => void) {
    this.#warn = warn;
  }

  check(prompt: Prompt, binding: string, counted: number): Failure | undefined {
    const { model, system, tools, conversation } = prompt;
    const counter = this.#counters.get(model.name) ?? { figures: new Set() };
    this.#counters.set(model.name, counter);
    if (model.isHosted || counter.isUnreliable) return undefined;

    const { figures, last } = counter;
    const words = wordsIn(prompt);
    const estimate = () => estimateTokens({ system, tools, conversation });
    const isAtWindow = counted >= MIN_CUT && isPowerOfTwo(counted) && estimate() > 1.2 * counted;
    const hasLostTurns =
      last?.binding === binding &&
      last.counted !== counted &&
      words >= last.words &&
      counted - last.counted < 0.8 * (words - last.words) - SLACK;
    if (counted >= words - SLACK && !isAtWindow && !hasLostTurns) {
      if (figures.size < 2) figures.add(counted);
      counter.last = hasExtras(conversation) ? undefined : { binding, counted, words };
      return undefined;
    }

    const isFixedFigure = figures.size === 1 && figures.has(counted);
    if (counted >= MIN_CUT && (isAtWindow || !isFixedFigure)) {
      const message = `The server cut the prompt: it counted ${counted} tokens, and about ${estimate()} were sent.`;
      return { cause: "overflow", detail: "cut", limit: counted, message };
    }
    counter.isUnreliable = true;
    // One that never gave a likely count has not changed its ways now.
    if (words > MIN_CUT && [...figures].some((figure) => figure !== counted || figure >= MIN_CUT))
      this.#warn(
        `The server of ${model.name} counts fewer tokens than it is sent. It may leave out what it has cached, or it may ` +
          "be cutting prompts: check that its window is as large as Brood takes it to be.",
      );
    return undefined;
  }

  /** Call it when a conversation has lost a part, so that the next count may well be lower. */
  forget(): void {
    for (const counter of this.#counters.values()) counter.last = undefined;
  }
}

/** Some servers keep one token free for the reply. */
const isPowerOfTwo = (count: number) => [count, count + 1].some((size) => Number.isInteger(Math.log2(size)));

/** Each request repeats the entries of the one before, and an entry that has been sent does not change. */
const wordsByEntry = new WeakMap<Conversation[number], number>();

function wordsIn({ system, tools, conversation }: Prompt): number {
  let words = countWords([system, ...tools.map(({ description }) => description)]);
  for (const entry of conversation) {
    const count = wordsByEntry.get(entry) ?? countWords(textsOf(entry));
    wordsByEntry.set(entry, count);
    words += count;
  }
  return words;
}

const textsOf = (entry: Conversation[number]) =>
  entry.role === "user"
    ? [entry.text]
    : [textOf(entry), ...callsOf(entry).map(({ id }) => entry.results[id]?.text ?? "")];

function countWords(texts: string[]): number {
  let words = 0;
  for (const text of texts) for (WORD.lastIndex = 0; WORD.test(text); ) words++;
  return words;
}
