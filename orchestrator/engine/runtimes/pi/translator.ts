import { resolve } from "node:path";
import type { ExternalNotes, ModelOutcome, RecordingScope } from "../../../../protocol/supervision.ts";
import { expandHome } from "../../../../system/paths.ts";
import { argsOf } from "../external/calls.ts";
import { failureIn } from "../external/failure.ts";
import type { Recorder } from "../external/recorder.ts";
import type { AttemptContext } from "../runtime.ts";
import { READING_TOOLS } from "./launch.ts";
import { outcomeOf, type PiEvent, type PiUsage, spendingOf, textIn } from "./records.ts";

/** Records Pi's events as Brood's. */
export class PiTranslator {
  readonly #recorder: Recorder;
  readonly #context: AttemptContext;
  /** A failed request stays open until it is clear who recovers from it: Pi, or else the policy. */
  #failed?: ModelOutcome & ExternalNotes;
  /** What Pi's tools have spent on models of their own. It is counted with the next request. */
  #owed: PiUsage[] = [];

  constructor(recorder: Recorder, context: AttemptContext) {
    this.#recorder = recorder;
    this.#context = context;
  }

  async record(event: PiEvent): Promise<void> {
    const recorder = this.#recorder;
    const { supervision, external } = this.#context;
    switch (event.type) {
      case "turn_start":
        if (recorder.isCancelling) return;
        await this.#letPiHandleFailure();
        return recorder.startRequest();
      case "message_update":
        return recorder.stream(event.assistantMessageEvent.delta ?? "");
      case "message_end":
        return this.#endMessage(event.message);
      case "tool_execution_start": {
        const { toolCallId: id, parentToolCallId: within, toolName: tool } = event;
        const args = argsOf(event.args);
        const isTimed = tool === "bash" && Number(args.timeout) > 0;
        return recorder.calls.start({ id, within, tool, args, isTimed, changes: this.#scopeOf(tool, args) });
      }
      case "tool_execution_update":
        return recorder.calls.show(event.toolCallId, textIn(event.partialResult));
      case "tool_execution_end":
        return recorder.calls.end(event.toolCallId, { text: textIn(event.result), isError: event.isError });
      case "auto_retry_start": {
        const { cause, message } = failureIn(event.errorMessage);
        await this.#letPiHandleFailure();
        external.noteRecovery({ cause, message, action: "retry", delayMs: event.delayMs });
        return recorder.pause();
      }
      case "compaction_start":
        return this.#startCompaction(event.reason);
      case "compaction_end":
        return this.#endCompaction(event);
      case "extension_error":
        return supervision.warn({ message: `Pi's extension ${event.extensionPath} failed: ${event.error}` });
    }
  }

  settle(): Promise<void> {
    const failed = this.#failed;
    this.#failed = undefined;
    return this.#recorder.settle(failed);
  }

  /** An extension may replace `write` or `edit`, so the rest of the folder is looked at too. */
  #scopeOf(tool: string, { path }: Record<string, unknown>): RecordingScope | undefined {
    if (READING_TOOLS.includes(tool)) return undefined;
    const namesFile = (tool === "write" || tool === "edit") && typeof path === "string";
    return { wholeFolder: true, path: namesFile ? resolve(this.#context.assignment.cwd, expandHome(path)) : undefined };
  }

  async #endMessage(message: (PiEvent & { type: "message_end" })["message"]): Promise<void> {
    if (message.usage) this.#owed.push(message.usage);
    if (message.role !== "assistant") return;
    const outcome = outcomeOf(message, this.#recorder.model.name);
    if (outcome.failure && !this.#recorder.hasRequest) return; // The turn that a cancellation cut short.
    const spending = spendingOf(this.#owed.splice(0));
    if (outcome.failure) this.#failed = { ...outcome, ...spending };
    else await this.#recorder.endRequest({ ...outcome, ...spending });
  }

  async #startCompaction(reason: string): Promise<void> {
    const message = this.#failed?.failure?.message ?? "The context is nearly full";
    if (reason === "overflow" && this.#failed?.failure) this.#failed.failure.cause = "overflow";
    // Before any other failure has been through the policy, Pi's compaction is no cure for it.
    const unsolved = reason === "overflow" ? undefined : this.#failed;
    if (unsolved) await this.#recorder.endRequest(unsolved);
    else await this.#letPiHandleFailure();
    this.#failed = undefined;
    if (reason !== "manual") this.#context.external.noteRecovery({ cause: "overflow", action: "compact", message });
    this.#recorder.startRequest("summary");
  }

  async #endCompaction({ result, errorMessage = "The compaction was stopped" }: PiEvent & { type: "compaction_end" }) {
    const recorder = this.#recorder;
    if (!recorder.hasRequest) return;
    if (this.#failed?.failure) {
      // With no start before it, this says that a second overflow in a row is not compacted.
      this.#failed.failure.cause = "overflow";
      return;
    }
    if (!result) return recorder.endRequest({ failure: failureIn(errorMessage), isHandled: true });
    const { summary, usage } = result;
    const reply = { model: recorder.model.name, parts: [{ type: "text" as const, text: summary }] };
    await recorder.endRequest({ reply, ...spendingOf(usage ? [usage] : []) });
    await this.#context.supervision.compacted({ summary, keep: 1 }); // Pi does not say how much it kept.
  }

  async #letPiHandleFailure(): Promise<void> {
    if (this.#failed) await this.#recorder.endRequest({ ...this.#failed, isHandled: true });
    this.#failed = undefined;
  }
}
