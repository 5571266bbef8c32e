import { setImmediate as nextTick } from "node:timers/promises";
import {
  type AnyMessage,
  type ClientContext,
  client,
  type PromptResponse,
  RequestError,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type SessionUpdate,
  type SetSessionConfigOptionResponse,
  type Stream,
  type ToolCallUpdate,
} from "@agentclientprotocol/sdk/unstable";
import type { Failure } from "../../../../protocol/failure.ts";
import { messageOf } from "../../../../system/errors.ts";
import type { Adapter, ExternalAgent } from "../external/adapter.ts";
import { argsOf } from "../external/calls.ts";
import { failureIn } from "../external/failure.ts";
import { Inbox } from "../external/inbox.ts";
import type { JsonlProcess } from "../external/jsonl-process.ts";
import type { Recorder } from "../external/recorder.ts";
import type { AttemptContext } from "../runtime.ts";
import { openSession, type Session } from "./session.ts";
import { AcpTranslator } from "./translator.ts";

export const acp: Adapter = {
  arguments: () => [],
  connect: (program, recorder, context) => new AcpAgent(program, recorder, context),
};

const CANCELLED: RequestPermissionResponse = { outcome: { outcome: "cancelled" } };

type News =
  | { update: SessionUpdate }
  | { asks: RequestPermissionRequest; respond(response: RequestPermissionResponse): void }
  | { ending: PromptResponse | Failure };

/** Drives an agent that speaks the Agent Client Protocol. */
class AcpAgent implements ExternalAgent {
  isAtWork = false;
  readonly #recorder: Recorder;
  readonly #context: AttemptContext;
  readonly #translator: AcpTranslator;
  readonly #inbox: Inbox<News>;
  readonly #agent: ClientContext;
  #session: Session = { id: "", program: "acp", canBeLoaded: false, options: [] };
  #answersPings = false;

  constructor(program: JsonlProcess, recorder: Recorder, context: AttemptContext) {
    this.#recorder = recorder;
    this.#context = context;
    this.#inbox = new Inbox(program.closed);
    this.#translator = new AcpTranslator(recorder, context, this.#inbox);
    this.#agent = client({ name: "brood" })
      .onNotification("session/update", ({ params: { update, sessionId } }) => {
        // What comes outside a prompt is a loaded conversation's replay, which the journal already holds.
        if (this.isAtWork && sessionId === this.#session.id) this.#inbox.put({ update });
      })
      .onRequest("session/request_permission", ({ params: asks }) =>
        this.isAtWork ? new Promise((respond) => this.#inbox.put({ asks, respond })) : CANCELLED,
      )
      .connect(streamOf(program)).agent;
  }

  get survivesRestart(): boolean {
    return this.#session.canBeLoaded || this.#context.external.session === undefined;
  }

  async open(): Promise<{ remembers: boolean }> {
    this.#session = await openSession(this.#agent, this.#context);
    this.#noteModel();
    return { remembers: this.#context.external.session !== undefined };
  }

  async advance(text: string): Promise<void> {
    if (text && this.isAtWork) {
      this.#recorder.cancel(); // ACP has no way to speak to an agent that is at work.
      await this.#follow();
    }
    if (text) await this.#context.external.takeCheckpoint();
    this.#recorder.startRequest();
    if (text) this.#prompt(text);
    await this.#follow();
  }

  cancel(): void {
    if (this.isAtWork) this.#agent.notify("session/cancel", { sessionId: this.#session.id }).catch(() => {});
  }

  async useModel(value: string): Promise<string | undefined> {
    const option = this.#modelOption();
    if (!option) return `${this.#session.program} offers no choice of models`;
    try {
      const choice = { sessionId: this.#session.id, configId: option.id, value };
      const set = await this.#agent.request<SetSessionConfigOptionResponse>("session/set_config_option", choice);
      this.#session.options = set.configOptions;
      return void this.#noteModel();
    } catch (error) {
      return failureOf(error).message;
    }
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
    const { id: sessionId, preamble } = this.#session;
    this.#session.preamble = undefined;
    this.#context.external.keepSession(sessionId);
    this.isAtWork = true;
    const prompt = [{ type: "text" as const, text: preamble ? `${preamble}\n\nYour task:\n\n${text}` : text }];
    void this.#agent
      .request<PromptResponse>("session/prompt", { sessionId, prompt })
      .catch(failureOf)
      .then((ending) => nextTick({ ending })) // The SDK hands a response over sooner than the updates before it.
      .then((news) => this.#inbox.put(news));
  }

  /** Records what the agent does until all its calls have ended, or its prompt has. */
  async #follow(): Promise<void> {
    for (;;) {
      const news = await this.#inbox.take();
      if ("ending" in news) {
        this.isAtWork = false;
        return this.#translator.settle(news.ending);
      }
      if ("asks" in news) {
        const toolCall = this.#translator.withKnownFields(news.asks.toolCall);
        await this.#translator.recordCall(toolCall, { starts: true });
        void this.#permission({ ...news.asks, toolCall }).then(news.respond, () => news.respond(CANCELLED));
      } else if ((await this.#translator.record(news.update)) && !this.#recorder.isCancelling) {
        return this.#recorder.pause();
      }
    }
  }

  /** A person's answer is for this one call, so an option that lasts is taken only where there is no other. */
  async #permission({ toolCall, options }: RequestPermissionRequest): Promise<RequestPermissionResponse> {
    const recorder = this.#recorder;
    const id = toolCall.toolCallId;
    const isAllowed = !recorder.isCancelling && (await recorder.calls.approve(describeCall(toolCall), { id }));
    const kinds = isAllowed ? ["allow_once", "allow_always"] : ["reject_once", "reject_always"];
    const [option] = kinds.flatMap((kind) => options.filter((each) => each.kind === kind));
    if (!option || recorder.isCancelling) return CANCELLED;
    if (!isAllowed) this.#inbox.put({ update: denialOf(id) });
    return { outcome: { outcome: "selected", optionId: option.optionId } };
  }

  #modelOption() {
    return this.#session.options.find(({ category }) => category === "model");
  }

  #noteModel(): void {
    this.#recorder.model = { name: `${this.#session.program}/${this.#modelOption()?.currentValue ?? "default"}` };
  }
}

/** All that the agent has said of a call, for the person who is to allow it. */
function describeCall({ title, name, kind, rawInput, locations, content }: ToolCallUpdate): string {
  const details = [argsOf(rawInput), ...(locations ?? []), ...(content ?? [])]
    .map((detail) => JSON.stringify(detail))
    .filter((json) => json !== "{}");
  const heading = [name ?? kind, title].filter(Boolean).join(": ");
  return [heading, ...(details.length > 0 ? details : ["The agent does not say what it would run."])].join("\n").trim();
}

/** Not every agent ends a call that was denied. */
function denialOf(toolCallId: string): SessionUpdate {
  const text = "This call needs a person's approval, and was denied.";
  const content = [{ type: "content" as const, content: { type: "text" as const, text } }];
  return { sessionUpdate: "tool_call_update", toolCallId, status: "failed", content };
}

function failureOf(error: unknown): Failure {
  const details = error instanceof RequestError && error.data ? ` ${JSON.stringify(error.data)}` : "";
  return failureIn(messageOf(error) + details);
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
