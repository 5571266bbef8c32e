import type { Flags } from "../../../protocol/plan.ts";
import type { loadSettings } from "../../settings/load.ts";
import type { Where } from "../../settings/paths.ts";
import type { Invocation } from "../../settings/sources.ts";
import type { Prompt } from "../../settings/templates/prompt.ts";

export interface TaskContext extends Invocation {
  /** The file of the workflow that gets the task. */
  workflow?: string;
  /** For a later message of a conversation. `lasting` is what the calls before it have left. */
  conversation?: { isWorking: boolean; lasting: Flags };
  /** Stops a shell line. */
  signal?: AbortSignal;
}

export interface Expansion {
  task: string;
  /** What the front matter adds to the person's flags. */
  flags?: Flags;
  /** What takes their place at the next message of a conversation. */
  lasting?: Flags;
  warnings?: string[];
}

/** One call of a template or a skill. */
export interface PromptCall extends TaskContext {
  prompt: Prompt;
  where: Where;
  /** Without what the front matter adds. */
  settings: Awaited<ReturnType<typeof loadSettings>>;
  warn(text: string): void;
}
