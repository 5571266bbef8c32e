import type { Conversations } from "../../../orchestrator/runs/conversation/conversations.ts";
import type { RewindChoice } from "../../../orchestrator/runs/conversation/rewind.ts";
import type { RewindPoint } from "../../../orchestrator/runs/conversation/rewind-points.ts";
import type { RunView } from "../../../orchestrator/runs/run-view.ts";
import type { Applied } from "../../../protocol/changes.ts";
import type { Effort } from "../../../protocol/effort.ts";

/** What the lead gets with its next message. */
export interface Upcoming {
  /** One that the run has yet to take over. */
  model?: string;
  effort?: Effort;
  /** How many of the person's own commands. */
  commands: number;
}

/** What the prompt asks of the program that holds the conversation. All that changes the run happens in the order of the calls. */
export interface Conversation {
  /** Each start of the run has another. There is none before the first message. */
  readonly view?: RunView;
  readonly upcoming: Upcoming;
  /** Of the lead's jobs, while no start is live. */
  readonly jobOutput: Record<string, string>;
  /** Called when one of these has changed, or the journal has grown with no start. */
  onChange?(how?: { isReopened?: boolean }): void;
  onWarning?(message: string): void;

  say(text: string): Promise<void>;
  /** It also continues a run that was suspended. */
  answer(request: string, text: string): Promise<void>;
  /** Holds the lead until its next message, and takes back a message that is still being prepared. */
  interruptLead(): Promise<void>;
  /** Resolves to the model's full name. */
  setModel(name: string): Promise<string>;
  /** With no level, the settings decide again. */
  setEffort(effort?: Effort): Promise<void>;
  compact(instructions?: string): Promise<void>;
  /** Goes to another conversation, or with no run to a new one. Resolves to what the person should know of that. */
  open(run?: string): Promise<string[]>;
  /** These three first suspend a run that is live. Without `all`, an undo takes what followed one message. */
  undo(all: boolean, leave?: string[]): Promise<Applied>;
  redo(leave?: string[]): Promise<Applied>;
  rewind(point: RewindPoint, choice: RewindChoice): Promise<{ message: string }>;
  runCommand(
    command: string,
    options: { isShared: boolean; signal: AbortSignal; onOutput(text: string): void },
  ): Promise<{ output: string; ending: string }>;

  list: Conversations["list"];
  rewindPoints(): Promise<RewindPoint[]>;
  callables(): ReturnType<Conversations["callables"]>;
  agents(): Promise<{ name: string; description: string }[]>;
  models(): Promise<string[]>;
  /** Each with what to type for it. */
  findPaths(query: string): Promise<{ path: string; mention: string }[]>;
}
