import type { Model } from "../../../protocol/assignment.ts";
import { EFFORTS } from "../../../protocol/effort.ts";
import type { Failure } from "../../../protocol/failure.ts";
import type { ModelGrant } from "../../../protocol/supervision.ts";
import type { Found } from "../../settings/servers/found.ts";
import { withFound } from "../../settings/servers/found.ts";

const MIN_WINDOW = 2048;
const OLLAMA_PORT = "11434";

interface Knowledge {
  found?: Found;
  /** Settles when the server has been asked, with or without an answer. */
  probing?: Promise<void>;
  isProbed?: boolean;
  /** It seems to have cut a prompt, so the window in the settings cannot be relied on. */
  isSuspect?: boolean;
  /** The largest prompt that it took whole. */
  largestPrompt: number;
  /** What its refusals have shown. */
  learned: Partial<Pick<Model, "contextWindow" | "outputLimit" | "efforts" | "takesImages" | "summarizesReasoning">>;
}

/** What this start of a run has found out about its models. A resume finds out anew, since a server may have changed. */
export class KnownModels {
  readonly #known = new Map<string, Knowledge>();
  readonly #signal: AbortSignal;

  constructor(signal: AbortSignal) {
    this.#signal = signal;
  }

  /** What must be waited for before the model is asked, if its server has yet to be. */
  probing(model: Model): Promise<void> | undefined {
    const known = this.#of(model);
    const isOllama = model.provider === "ollama" || URL.parse(model.baseUrl)?.port === OLLAMA_PORT;
    if (model.isHosted || known.isProbed || (model.isWindowSet && !isOllama && !known.isSuspect)) return undefined;
    known.probing ??= import("../../settings/servers/probe.ts")
      .then(async ({ probe }) => {
        known.found = await probe(model, { mayLoad: true, signal: this.#signal });
      })
      .catch(() => {}) // The request itself will meet the same fault, and report it.
      .finally(() => Object.assign(known, { probing: undefined, isProbed: true }));
    return known.probing;
  }

  current(model: Model): Model {
    const { found, learned } = this.#of(model);
    const { contextWindow, ...rest } = withFound(model, found);
    return { ...rest, ...learned, contextWindow: Math.min(contextWindow, learned.contextWindow ?? contextWindow) };
  }

  adviceFor(model: Model): string | undefined {
    return this.#of(model).found?.advice;
  }

  /** Doubles the window until it has this many tokens, where the server lets it be asked for. */
  widen(model: Model, tokens: number): void {
    const { found } = this.#of(model);
    const largest = found?.largestWindow ?? 0;
    while (found?.contextWindow && found.contextWindow < Math.min(tokens, largest))
      found.contextWindow = Math.min(2 * found.contextWindow, largest);
  }

  /** Has its server asked before the next request, also if the settings give a window. */
  suspect(model: Model): void {
    const known = this.#of(model);
    if (!known.isSuspect) Object.assign(known, { isSuspect: true, isProbed: false });
  }

  hasServersWindow(model: Model): boolean {
    return this.#of(model).found?.contextWindow !== undefined;
  }

  noteReply(model: Model, promptTokens = 0): void {
    const known = this.#of(model);
    known.largestPrompt = Math.max(known.largestPrompt, promptTokens);
  }

  noteFailure({ model, effort }: ModelGrant, { cause, detail, limit, efforts }: Failure): void {
    const known = this.#of(model);
    const { found, learned } = known;
    const narrow = (window: number) => {
      learned.contextWindow = Math.min(window, learned.contextWindow ?? window);
    };
    // A server that was down, or still loading its model, may have more to say now.
    if (!this.hasServersWindow(model) && (cause === "network" || cause === "server")) known.isProbed = false;

    if (detail === "effort" && effort) {
      const left = learned.efforts ?? model.efforts ?? EFFORTS;
      learned.efforts = left.filter((level) => level !== effort && (efforts?.includes(level) ?? true));
    } else if (detail === "images") {
      learned.takesImages = false;
    } else if (detail === "reasoning_summary") {
      learned.summarizesReasoning = false;
    } else if (detail === "output_limit" && limit) {
      learned.outputLimit = Math.min(limit, learned.outputLimit ?? limit);
    } else if (detail === "memory" && model.api === "ollama" && found) {
      narrow(Math.max(MIN_WINDOW, Math.floor(model.contextWindow / 2)));
    } else if (detail === "cut" && limit && !found?.contextWindow) {
      // A server that drops whole messages counts less than its window, which is nearly always a power of two.
      narrow(2 ** Math.ceil(Math.log2(Math.max(limit, known.largestPrompt))));
    } else if (cause === "overflow" && detail !== "cut" && limit && model.api !== "ollama") {
      narrow(limit);
    }
  }

  #of({ name }: Model): Knowledge {
    const known = this.#known.get(name) ?? { largestPrompt: 0, learned: {} };
    this.#known.set(name, known);
    return known;
  }
}
