import { setImmediate as nextTick } from "node:timers/promises";
import {
  type AnyMessage,
  type ClientContext,
  client,
  type Notice,
  type PromptResponse,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type SessionUpdate,
  type Stream,
} from "@agentclientprotocol/sdk/unstable";
import { clipLine } from "../../../../system/text/clip.ts";
import type { Adapter, ExternalAgent, Memory } from "../external/adapter.ts";
import { Inbox } from "../external/inbox.ts";
import type { JsonlProcess } from "../external/jsonl-process.ts";
import type { Recorder } from "../external/recorder.ts";
import type { AttemptContext } from "../runtime.ts";
import { describeCall } from "./content.ts";
import { failureOf } from "./failure.ts";
import { chooseModel, modelNameOf } from "./models.ts";
import { openSession, type Session } from "./session.ts";
import { AcpTranslator, type PromptEnd } from "./translator.ts";

export const acp: Adapter = {
  arguments: () => [],
  connect: (program, recorder, context) => new AcpAgent(program, recorder, context),
};

const MAX_NOTICE_CHARACTERS = 500;
const AGAIN = "Your last request did not finish, and may have lost this, so here it is again:";
const NO_PAUSE =
  "ACP has no pause, so it works on until it answers or its next calls have ended. Its prompt is then cancelled.";
const LATE_COUNT =
  "reports its tokens only at the end of a prompt, so it may use more than its maxTokens before it is stopped.";
const CANCELLED: RequestPermissionResponse = { outcome: { outcome: "cancelled" } };

type News =
  | { update: SessionUpdate }
  | { asks: RequestPermissionRequest; respond(response: RequestPermissionResponse): void }
  | PromptEnd;

/** Drives an agent that speaks the Agent Client Protocol. */
class AcpAgent implements ExternalAgent {
  isAtWork = false;
  readonly #recorder: Recorder;
  readonly #context: AttemptContext;
  readonly #translator: AcpTranslator;
  readonly #inbox: Inbox<News>;
  readonly #agent: ClientContext;
  #session: Session = { id: "", program: "acp", canBeLoaded: false, memory: "nothing" };
  /** What it has been told and has not replied to. Some agents forget a prompt that fails. */
  readonly #unanswered = new Set<string>();
  #answersPings = false;

  constructor(program: JsonlProcess, recorder: Recorder, context: AttemptContext) {
    this.#recorder = recorder;
    this.#context = context;
    this.#inbox = new Inbox(program.closed);
    this.#translator = new AcpTranslator(recorder, context, this.#inbox);
    this.#agent = client({ name: "brood" })
      .onNotification("session/update", ({ params: { update, sessionId } }) => {
        if (update.sessionUpdate === "notice") return this.#passOn(update);
        if (sessionId !== this.#session.id) return;
        if (update.sessionUpdate === "config_option_update") this.#session.configOptions = update.configOptions;
        // What comes outside a prompt is a loaded conversation's replay, which the journal already holds.
        if (this.isAtWork) this.#inbox.put({ update });
      })
      .onRequest("session/request_permission", ({ params: asks }) =>
        this.isAtWork ? new Promise((respond) => this.#inbox.put({ asks, respond })) : CANCELLED,
      )
      .connect(streamOf(program)).agent;
  }

  get survivesRestart(): boolean {
    return this.#session.canBeLoaded || this.#context.external.session === undefined;
  }

  get isBusy(): boolean {
    return this.isAtWork;
  }

  async open(): Promise<Memory> {
    const { assignment, external, supervision } = this.#context;
    if (external.tokensLeft < Infinity) await supervision.warn({ message: `Agent ${assignment.agent} ${LATE_COUNT}` });
    this.#session = await openSession(this.#agent, this.#context);
    return this.#session.memory;
  }

  async advance(text: string): Promise<boolean> {
    if (text && this.isAtWork) {
      this.#recorder.cancel(); // ACP has no way to speak to an agent that is at work.
      await this.#follow();
    }
    if (text) await this.#context.external.takeCheckpoint();
    if (this.#recorder.isStepStale()) return false;
    this.#recorder.model = { name: modelNameOf(this.#session) };
    this.#recorder.startRequest();
    if (text) this.#prompt(text);
    await this.#follow();
    return true;
  }

  notePause(): string | undefined {
    return this.isAtWork ? NO_PAUSE : undefined;
  }

  /** Only the end of a prompt has it count its tokens, so one that seems to have spent them is stopped too. */
  async restIfDue(): Promise<void> {
    const { external } = this.#context;
    const recorder = this.#recorder;
    const isDue = recorder.isCancelling || external.mustPause || this.#translator.unreported >= external.tokensLeft;
    if (!this.isAtWork || !isDue) return;
    recorder.stopPrompt("hold");
    recorder.startRequest(); // It has begun one since its calls ended.
    await this.#follow();
  }

  cancel(): void {
    if (this.isAtWork) this.#agent.notify("session/cancel", { sessionId: this.#session.id }).catch(() => {});
  }

  useModel(name: string): Promise<string | undefined> {
    return chooseModel(this.#agent, this.#session, name);
  }

  async compact(): Promise<void> {
    this.#context.external.declineCompaction("an ACP agent compacts only by itself.");
  }

  /** ACP has no ping, but a refusal is an answer too. An agent that passes over unknown methods is taken on trust. */
  async ping(): Promise<void> {
    const answered = this.#agent
      .request("_brood/ping", {})
      .catch(() => {})
      .then(() => {
        this.#answersPings = true;
      });
    if (this.#answersPings) await answered;
  }

  #prompt(text: string): void {
    const { id: sessionId, preamble, logins } = this.#session;
    this.#session.preamble = undefined;
    this.#context.external.keepSession(sessionId);
    this.isAtWork = true;
    const words = preamble ? `${preamble}\n\nYour task:\n\n${text}` : text;
    const lost = [...this.#unanswered].filter((each) => each !== words);
    this.#unanswered.add(words);
    const prompt = [
      { type: "text" as const, text: [words, ...(lost.length > 0 ? [AGAIN] : []), ...lost].join("\n\n") },
    ];
    void this.#agent
      .request<PromptResponse>("session/prompt", { sessionId, prompt })
      .then((response) => response ?? Promise.reject(new Error("The agent answered a prompt with no stop reason")))
      .catch((error) => failureOf(error, logins))
      // The SDK hands a response over sooner than the updates before it.
      .then((ending) => nextTick({ ending, wasCancelled: this.#recorder.isCancelling }))
      .then((news) => this.#inbox.put(news));
  }

  /** Records what the agent does until all its calls have ended, or its prompt has. */
  async #follow(): Promise<void> {
    for (;;) {
      const news = await this.#nextNews();
      if ("ending" in news) {
        this.isAtWork = false;
        if (this.#translator.hasReplied) this.#unanswered.clear();
        return this.#translator.settle(news, this.#session.program);
      }
      if ("asks" in news) {
        const toolCall = await this.#translator.startAtOnce(news.asks.toolCall);
        void this.#permission({ ...news.asks, toolCall }).then(news.respond, () => news.respond(CANCELLED));
      } else if ((await this.#translator.record(news.update)) && !this.#recorder.isCancelling) {
        return this.#recorder.pause();
      }
    }
  }

  /** Meanwhile it starts the calls that have waited long enough for their arguments, or all if the program dies. */
  async #nextNews(): Promise<News> {
    for (let due = this.#translator.dueAt; due < Infinity; due = this.#translator.dueAt) {
      if (await this.#inbox.hasItemBy(due)) break;
      await this.#translator.startCalls(due);
    }
    return this.#inbox.take();
  }

  /** A person's answer is for this one call, so an option that lasts is taken only where there is no other. */
  async #permission({ toolCall, options }: RequestPermissionRequest): Promise<RequestPermissionResponse> {
    const recorder = this.#recorder;
    const id = toolCall.toolCallId;
    const verdict = !recorder.isCancelling && (await recorder.calls.approve(describeCall(toolCall), { id }));
    const isAllowed = verdict === true;
    const kinds = isAllowed ? ["allow_once", "allow_always"] : ["reject_once", "reject_always"];
    const [option] = kinds.flatMap((kind) => options.filter((each) => each.kind === kind));
    if (!option || recorder.isCancelling) return CANCELLED;
    if (!isAllowed) this.#inbox.put({ update: denialOf(id, verdict ? verdict.expired : undefined) });
    return { outcome: { outcome: "selected", optionId: option.optionId } };
  }

  #passOn({ severity, title, description }: Notice): void {
    const message = clipLine([title, description].filter(Boolean).join(": "), MAX_NOTICE_CHARACTERS);
    if (severity === "warning" || severity === "error") this.#context.supervision.warn({ message }).catch(() => {});
  }
}

/** Not every agent ends a call that was denied. */
function denialOf(toolCallId: string, text = "This call needs a person's approval, and was denied."): SessionUpdate {
  const content = [{ type: "content" as const, content: { type: "text" as const, text } }];
  return { sessionUpdate: "tool_call_update", toolCallId, status: "failed", content };
}

/** In place of the SDK's `ndJsonStream`, which would hide a program that speaks something else. */
function streamOf(program: JsonlProcess): Stream {
  return {
    writable: new WritableStream({ write: (message) => program.send(message) }),
    readable: new ReadableStream({
      start: (queue) => program.listen((message) => queue.enqueue(message as AnyMessage)),
    }),
  };
}
