import { openView } from "../orchestrator/runs/open-view.ts";
import type { RunView } from "../orchestrator/runs/run-view.ts";
import { storeFolder } from "../orchestrator/settings/paths.ts";
import { projectFolder } from "../orchestrator/settings/project.ts";
import { findRun, type StoredRun } from "../orchestrator/store/folders.ts";
import type { Event, EventOf } from "../protocol/events.ts";
import { UsageError } from "../system/errors.ts";
import type { RunEvent } from "./events.ts";

// A program may drop a run or an iterator at any moment, and has nothing to close. So no file stays open between calls.

export function storedRun(id: string): StoredRun {
  if (typeof id !== "string") throw new UsageError("A run's id is a string, such as `run.id`.");
  return findRun(storeFolder(process.env), id, projectFolder(process.cwd()));
}

export async function withView<Result>(run: StoredRun, use: (view: RunView) => Promise<Result>): Promise<Result> {
  const view = openView(run);
  try {
    return await use(view);
  } finally {
    view.close();
  }
}

/** Waits for the events that come next. There are none when no supervisor is left to write more. */
export async function nextPage(view: RunView, after: number): Promise<Event[]> {
  for await (const page of view.follow({ after })) return page;
  return [];
}

export async function* eventsFrom(pageAfter: (seq: number) => Promise<Event[]>): AsyncGenerator<RunEvent> {
  for (let page = await pageAfter(0); page.length > 0; ) {
    const { seq } = page.at(-1) as Event;
    // This stops compiling if the journal's format ever breaks a promise.
    yield* page as EventOf<RunEvent["type"]>[];
    page = await pageAfter(seq);
  }
}
