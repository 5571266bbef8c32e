import { resolve } from "node:path";
import type { ExternalNotes, ModelOutcome, RecordingScope } from "../../../../protocol/supervision.ts";
import { expandHome } from "../../../../system/paths.ts";
import { argsOf } from "../external/calls.ts";
import { failureIn } from "../external/failure.ts";
import type { Recorder } from "../external/recorder.ts";
import type { AttemptContext } from "../runtime.ts";
import { READING_TOOLS } from "./launch.ts";
import { outcomeOf, type PiEvent, type PiUsage, spendingOf, textIn, type UsageEntry } from "./records.ts";

/** Pi does not say which models its tools have asked. */
const TOOLS_MODEL = "pi/tools";

/** Records Pi's events as Brood's. */
export class PiTranslator {
  readonly #recorder: Recorder;
  readonly #context: AttemptContext;
  /** A failed request stays open until it is clear who recovers from it: Pi, or else the policy. */
  #failed?: ModelOutcome & ExternalNotes;
  /** Whether a compaction has come between a turn's start and its request. */
  #isRequestDue = false;
  #isRetryDue = false;

  constructor(recorder: Recorder, context: AttemptContext) {
    this.#recorder = recorder;
    this.#context = context;
  }

  async record(event: PiEvent): Promise<void> {
    const recorder = this.#recorder;
    const { supervision, external } = this.#context;
    switch (event.type) {
      case "turn_start":
        this.#isRetryDue = false;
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
        recorder.pause();
        this.#isRetryDue = true;
        return this.stopRetryIfPaused();
      }
      case "compaction_start":
        return this.#startCompaction(event.reason);
      case "compaction_end":
        await this.#endCompaction(event);
        if (this.#isRequestDue && !recorder.isCancelling) recorder.startRequest();
        this.#isRequestDue = false;
        return;
      case "extension_error":
        return supervision.warn({ message: `Pi's extension ${event.extensionPath} failed: ${event.error}` });
    }
  }

  stopRetryIfPaused(): void {
    if (this.#isRetryDue && this.#context.external.mustPause) this.#recorder.stopPrompt("hold");
  }

  recordUsage({ kind, provider, model, usage }: UsageEntry): void {
    this.#recordSideRequest(`${provider}/${model}`, kind === "cache_warm" ? "cache" : "tool", usage);
  }

  settle(): Promise<void> {
    const failed = this.#failed;
    this.#failed = undefined;
    this.#isRetryDue = false;
    return this.#recorder.settle(failed);
  }

  /** An extension may replace `write` or `edit`, so the rest of the folder is looked at too. */
  #scopeOf(tool: string, { path }: Record<string, unknown>): RecordingScope | undefined {
    if (READING_TOOLS.includes(tool)) return undefined;
    const namesFile = (tool === "write" || tool === "edit") && typeof path === "string";
    return { wholeFolder: true, path: namesFile ? resolve(this.#context.assignment.cwd, expandHome(path)) : undefined };
  }

  async #endMessage(message: (PiEvent & { type: "message_end" })["message"]): Promise<void> {
    if (message.role !== "assistant") return this.#recordSideRequest(TOOLS_MODEL, "tool", message.usage);
    const outcome = outcomeOf(message, this.#recorder.model.name);
    const spending = spendingOf(message.usage);
    // The turn that a cancellation cut short.
    if (outcome.failure && !this.#recorder.hasRequest) {
      if (spending.tokens) await this.#recorder.endRequest({ ...outcome, ...spending, isHandled: true });
      return;
    }
    if (outcome.failure) this.#failed = { ...outcome, ...spending };
    else await this.#recorder.endRequest({ ...outcome, ...spending });
  }

  async #startCompaction(reason: string): Promise<void> {
    const message = this.#failed?.failure?.message ?? "The context is nearly full";
    // A virtual model has been routed to one with too small a window.
    this.#isRequestDue = this.#recorder.hasRequest && !this.#failed;
    if (this.#isRequestDue) this.#failed = { failure: { cause: "overflow", message }, isHandled: true };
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
    await recorder.endRequest({ reply, ...spendingOf(usage) });
    await this.#context.supervision.compacted({ summary, keep: 1 }); // Pi does not say how much it kept.
  }

  #recordSideRequest(model: string, purpose: "cache" | "tool", usage: PiUsage | undefined): void {
    const { tokens, cost } = spendingOf(usage);
    if (tokens) this.#context.external.noteSideRequest({ model, purpose, tokens, cost });
  }

  async #letPiHandleFailure(): Promise<void> {
    if (this.#failed) await this.#recorder.endRequest({ ...this.#failed, isHandled: true });
    this.#failed = undefined;
  }
}
