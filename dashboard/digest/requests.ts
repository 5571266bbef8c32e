import type { Event } from "../../protocol/events.ts";
import type { RunState } from "../../state/state.ts";
import { clipMiddle } from "../../system/text/clip.ts";
import type { PersonsRequest } from "../components/sheet.ts";

/** Its step has all of a longer one. */
const MAX_CHARACTERS = { page: 2000, whole: 20_000 };

type NotedRequest = Pick<PersonsRequest, "seq" | "kind" | "others"> & {
  texts: Record<keyof typeof MAX_CHARACTERS, string>;
  /** In epoch milliseconds. */
  at: number;
  agent?: string;
  step?: number;
};

/** What a person has asked of a run: its task, and each message and answer since. */
export class Requests {
  readonly all: NotedRequest[] = [];
  readonly #undelivered = new Map<number, NotedRequest>();
  /** The agents that the latest one went to. */
  #told = new Set<string | undefined>();

  add(event: Event, run: RunState): void {
    switch (event.type) {
      case "run.started":
        this.#told.clear();
        if (event.plan && event.plan.kind !== "batch" && event.plan.task) this.#note(event, "task", event.plan.task);
        break;
      case "agent.created":
        if (run.plan.kind === "task" && event.agent === "1")
          Object.assign(this.all[0] ?? {}, { agent: "1", step: event.seq });
        break;
      case "message.queued":
        if (event.from === "person") this.#note(event, "message", event.text, event.agent);
        break;
      case "agent.interrupted":
        if (event.text !== undefined) this.#note(event, "message", event.text, event.agent, event.seq);
        break;
      case "agent.continued":
        if (event.task !== undefined) this.#note(event, "task", event.task, event.agent, event.seq);
        break;
      case "request.closed":
        if (event.kind === "question" && event.answer !== undefined)
          this.#note(event, "answer", event.answer, event.agent, event.seq);
        break;
      case "message.delivered":
        this.#deliver(event.id, event.seq);
    }
  }

  #note({ seq, time }: Event, kind: NotedRequest["kind"], whole: string, agent?: string, step?: number): void {
    const texts = { page: clipMiddle(whole, MAX_CHARACTERS.page), whole: clipMiddle(whole, MAX_CHARACTERS.whole) };
    const last = this.all.at(-1);
    // A resume gives its message to every task of a batch that has failed.
    if (
      last?.agent &&
      last.kind === kind &&
      last.texts.whole === texts.whole &&
      this.#told.size > 0 &&
      !this.#told.has(agent)
    ) {
      last.others++;
      this.#told.add(agent);
      return;
    }
    const request = { seq, at: Date.parse(time), kind, texts, others: 0, agent, step };
    this.all.push(request);
    this.#told = new Set([agent]);
    if (kind === "message") this.#undelivered.set(seq, request);
  }

  #deliver(id = 0, step: number): void {
    const request = this.#undelivered.get(id);
    if (request) request.step = step;
    this.#undelivered.delete(id);
  }
}
