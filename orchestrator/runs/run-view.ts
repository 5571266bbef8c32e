import type { Command } from "../../protocol/control.ts";
import type { EventSource } from "../../state/event-source.ts";

/** An open run, to read and to command. */
export interface RunView extends EventSource {
  /** Resolves once the command is in the journal. Rejects with a `UsageError` when it makes no sense. */
  command(command: Command): Promise<void>;
  close(): void;
}
