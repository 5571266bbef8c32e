import { Failed } from "../../../../protocol/failure.ts";
import { withLoginTokens } from "../../../../protocol/mcp-login.ts";
import { redact } from "../../../../protocol/secrets.ts";
import type { Adapter, ExternalAgent, Memory } from "../external/adapter.ts";
import { failureIn } from "../external/failure.ts";
import { Inbox } from "../external/inbox.ts";
import type { JsonlProcess } from "../external/jsonl-process.ts";
import type { Recorder } from "../external/recorder.ts";
import type { AttemptContext } from "../runtime.ts";
import { answerDialog } from "./dialogs.ts";
import { argumentsFor, CALL_GATE, GATE } from "./launch.ts";
import type { Dialog, PiEvent, PiModel, PiState, Response, UsageEntry } from "./records.ts";
import { REDACT } from "./secrets.ts";
import { PiTranslator } from "./translator.ts";

export const pi: Adapter = {
  arguments: ({ assignment, external }) => argumentsFor(assignment, external.session !== undefined),
  connect: (program, recorder, context) => new Pi(program, recorder, context),
};

/** Drives `pi --mode rpc`. */
class Pi implements ExternalAgent {
  readonly survivesRestart = true;
  isBusy = false;
  readonly #program: JsonlProcess;
  readonly #recorder: Recorder;
  readonly #context: AttemptContext;
  readonly #translator: PiTranslator;
  readonly #inbox: Inbox<PiEvent>;
  readonly #awaited = new Map<string | undefined, (response: Response) => void>();
  #commands = 0;
  #hasPrice = false;
  /** The dialog at which it waits between two turns. */
  #gate?: string;

  constructor(program: JsonlProcess, recorder: Recorder, context: AttemptContext) {
    this.#program = program;
    this.#recorder = recorder;
    this.#context = context;
    this.#translator = new PiTranslator(recorder, context);
    this.#inbox = new Inbox(program.closed);
    program.listen((message) => {
      const event = message as PiEvent;
      const resolve = event.type === "response" && this.#awaited.get(event.id);
      if (resolve) resolve(event);
      else if (event.type === "extension_ui_request" && event.title === REDACT) this.#redact(event);
      else if (event.type === "entry_appended" && event.entry.type === "usage") this.#count(event.entry);
      else this.#inbox.put(event);
    });
  }

  get isAtWork(): boolean {
    return this.#gate !== undefined;
  }

  async open(): Promise<Memory> {
    const { sessionFile, messageCount } = await this.#readState();
    if (sessionFile) this.#context.external.keepSession(sessionFile);
    return messageCount > 0 ? "all" : "nothing";
  }

  async advance(message: string): Promise<boolean> {
    await this.#readState();
    const { name } = this.#recorder.model;
    if (!this.#hasPrice && this.#context.external.needsPrice(name)) {
      const why = `The run has a cost limit, and neither Pi nor Brood has a price for ${name}. Give it a cost in Pi's models.json.`;
      throw new Failed({ cause: "setup", message: why });
    }
    if (this.#recorder.isStepStale()) return false;
    this.#recorder.watch();
    // With a message, the gate opens once Pi has taken it.
    if (message) this.#program.send({ type: "prompt", message, streamingBehavior: "steer" });
    else this.#openGate();
    await this.#follow();
    return true;
  }

  cancel(): void {
    const isStop = this.#recorder.stopReason !== undefined;
    // It has yet to take a message at its gate, and would begin anew with that. Its response brings this call again.
    if (isStop && this.isAtWork) return;
    // After an abort Pi goes on with what it has queued.
    if (isStop) this.#program.send({ type: "clear_queue" });
    this.#program.send({ type: "abort" });
  }

  /** Its gate holds it, except before a retry of its own. */
  notePause(): undefined {
    this.#translator.stopRetryIfPaused();
  }

  async useModel(name: string): Promise<string | undefined> {
    const { data } = await this.#ask<{ models: PiModel[] }>("get_available_models");
    const model = data?.models.find(({ provider, id }) => name === `${provider}/${id}` || name === id);
    if (!model) return "Pi has no such model, or no key for it";
    const { error } = await this.#ask("set_model", { provider: model.provider, modelId: model.id });
    if (!error) this.#noteModel(model);
    return error;
  }

  async compact(customInstructions?: string): Promise<void> {
    if (this.isAtWork) {
      this.#gate = undefined;
      this.#recorder.cancel();
      await this.#follow();
    }
    this.#program.send({ type: "compact", customInstructions });
    await this.#follow();
  }

  ping(): Promise<unknown> {
    return this.#ask("get_state");
  }

  /** Records what Pi does until it waits at the gate or comes to rest. */
  async #follow(): Promise<void> {
    this.isBusy = true;
    await this.#recordEvents();
    this.isBusy = false;
  }

  async #recordEvents(): Promise<void> {
    for (;;) {
      const event = await this.#inbox.take();
      // An abort that came before its prompt had begun has stopped nothing.
      if (event.type === "turn_start" && this.#recorder.stopReason) this.cancel();
      if (event.type === "agent_settled") return this.#translator.settle();
      if (event.type === "response") {
        if (await this.#endsWith(event)) return this.#translator.settle();
      } else if (event.type !== "extension_ui_request") await this.#translator.record(event);
      // The call's start came before this, and has been recorded.
      else if (event.title === CALL_GATE)
        this.#program.send({ type: "extension_ui_response", id: event.id, cancelled: true });
      else if (event.title !== GATE) this.#answer(event);
      else if (!this.#recorder.isCancelling) {
        this.#gate = event.id;
        return this.#recorder.pause();
      }
    }
  }

  /** Whether nothing more follows this response. */
  async #endsWith({ command, data, error }: Response): Promise<boolean> {
    if (command === "compact" && error) this.#context.external.declineCompaction(error);
    if (command === "clear_queue") this.#recorder.addNotes(Object.values(data ?? {}).flat());
    if (command !== "prompt") return command === "compact";
    if (error) {
      const cause = failureIn(error).cause === "auth" ? "auth" : "setup";
      throw new Failed({ cause, message: `Pi did not take its prompt: ${error}` });
    }
    const startsNothing = !this.isAtWork && (data as { disposition?: string })?.disposition === "handled";
    if (startsNothing) this.#recorder.startRequest(); // It ends with no reply, so that the policy bounds the tries.
    if (this.#recorder.stopReason) {
      this.#gate = undefined;
      this.cancel();
    } else this.#openGate();
    return startsNothing;
  }

  #openGate(): void {
    if (this.#gate) this.#program.send({ type: "extension_ui_response", id: this.#gate, cancelled: true });
    this.#gate = undefined;
  }

  /** Does not wait: Pi's other calls go on meanwhile. */
  #answer(dialog: Dialog): void {
    answerDialog(dialog, this.#recorder.calls, this.#context.supervision)
      .catch(() => ({ cancelled: true }))
      .then((answer) => answer && this.#program.send({ type: "extension_ui_response", id: dialog.id, ...answer }));
  }

  /** At once: Pi also spends while it rests, when nothing follows it. */
  #count(entry: UsageEntry): void {
    try {
      this.#translator.recordUsage(entry);
    } catch {} // The attempt is over.
  }

  /** An extension may have chosen another model since it was last read. */
  async #readState(): Promise<PiState> {
    const { data, error } = await this.#ask<PiState>("get_state");
    if (!data) throw new Error(error ?? "it gave no state");
    if (data.model) this.#noteModel(data.model);
    return data;
  }

  #redact({ id, placeholder: result = "{}" }: Dialog): void {
    const { secrets, loginsFolder } = this.#context.assignment;
    const value = JSON.stringify(redact(JSON.parse(result), withLoginTokens(secrets, loginsFolder)));
    this.#program.send({ type: "extension_ui_response", id, value });
  }

  #noteModel({ provider, id, contextWindow, cost }: PiModel): void {
    this.#recorder.model = { name: `${provider}/${id}`, contextWindow };
    this.#hasPrice = Boolean(cost?.input || cost?.output);
  }

  async #ask<Data>(type: string, fields = {}): Promise<Response<Data>> {
    const id = String(++this.#commands);
    const response = new Promise<Response>((resolve) => this.#awaited.set(id, resolve));
    this.#program.send({ type, id, ...fields });
    return (await response.finally(() => this.#awaited.delete(id))) as Response<Data>;
  }
}
