import type { RunView, SupervisedRun } from "../orchestrator/runs/run-view.ts";
import type { EventOf } from "../protocol/events.ts";
import { PoolNews } from "../state/pool-news.ts";
import { messageOf } from "../system/errors.ts";
import type { RequestHandler } from "./run.ts";
import { warn } from "./service.ts";

type PendingInput = EventOf<"request.opened">;

const REFUSALS = { approval: "deny", question: "Nobody could answer. Decide for yourself, and say what you assumed." };

/** Passes on to the program what a dashboard would show a person: warnings and requests. It never rejects. */
export async function forwardToProgram({ view, after }: SupervisedRun, handler?: RequestHandler): Promise<void> {
  const fresh = new Map<string, PendingInput>();
  const handed = new Map<string, AbortController>();
  const news = new PoolNews();
  let seq = 0;
  try {
    // A request may have been open since before a resume, so a handler's reading begins at the first event.
    for await (const events of view.follow({ after: handler ? 0 : after })) {
      for (const line of news.take(view.id, view.pool?.())) warn(line);
      seq = events.at(-1)?.seq ?? seq;
      for (const event of events) {
        if (event.type === "warning" && event.seq > after) warn(event.message);
        if (event.type === "request.opened") fresh.set(event.request, event);
        if (event.type !== "request.closed") continue;
        handed.get(event.request)?.abort();
        for (const requests of [fresh, handed]) requests.delete(event.request);
      }
      if (!handler || !view.isSupervised() || seq <= after) continue;
      for (const request of fresh.values()) {
        const needed = new AbortController();
        handed.set(request.request, needed);
        void handOver(view, request, handler, needed.signal);
      }
      fresh.clear();
    }
  } catch (error) {
    warn(messageOf(error));
  }
  for (const needed of handed.values()) needed.abort();
}

async function handOver(
  view: RunView,
  opened: PendingInput,
  handler: RequestHandler,
  signal: AbortSignal,
): Promise<void> {
  const { request, agent, kind, text, rules } = opened;
  const answer = async (text: string) => {
    if (!signal.aborted) await view.command({ action: "answer", request, text });
  };
  try {
    const reply = await handler({ request, agent, kind, text, rules, signal });
    if (reply === undefined) return;
    if (typeof reply !== "string") throw new Error(`The handler returned ${String(reply)}, which is not a string.`);
    await answer(reply);
  } catch (error) {
    if (signal.aborted) return;
    await answer(REFUSALS[kind]).then(
      () => warn(`onRequest failed, so ${kind} ${request} of run ${view.id} was refused: ${messageOf(error)}`),
      () => {}, // Someone else has answered it.
    );
  }
}
