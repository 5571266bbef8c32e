import type { RunView } from "../../orchestrator/runs/run-view.ts";
import { messageOf } from "../../system/errors.ts";
import { plainLine, printProgress } from "../plain.ts";
import { oneLine } from "../text.ts";
import { type Host, runDashboard } from "./dashboard.ts";
import { Feed } from "./feed.ts";

export interface DashboardOptions {
  out: NodeJS.WriteStream;
  /** `run` lasts until the run ends, and Ctrl-C calls `onInterrupt`. `watch` lasts until the person quits. */
  mode: "run" | "watch";
  onInterrupt(): void;
  signal?: AbortSignal;
}

/** Resolves with the terminal given back. It never rejects: after a fault of its own it goes on in plain lines. */
export async function showDashboard(
  view: RunView,
  { out, mode, onInterrupt, signal }: DashboardOptions,
): Promise<void> {
  const feed = new Feed();
  const end = new AbortController();
  const ended = signal ? AbortSignal.any([signal, end.signal]) : end.signal;
  const leave = mode === "run" ? onInterrupt : () => end.abort();
  const followed = (mode === "run" ? feed.follow(view, ended) : feed.watch(view, ended)).finally(() => end.abort());
  const [shown, fed] = await Promise.allSettled([
    show(feed, { out, mode, signal: ended, interrupt: leave, quit: leave }).finally(() => end.abort()),
    followed,
  ]);
  const failure = [shown, fed].find((outcome) => outcome.status === "rejected");
  if (!failure) return;
  out.write(`The dashboard stopped (${oneLine(messageOf(failure.reason))}). The run is not affected.\n`);
  await printProgress(view, feed.scene()?.run.seq ?? 0, out, signal).catch(() => {});
}

export interface ConversationOptions extends Pick<Host, "out" | "signal" | "interrupt" | "quit"> {
  /** Passes a message on. When that starts or resumes the run, it resolves to the view to follow from then on. */
  say(text: string): Promise<RunView | undefined>;
}

/** The dashboard with a prompt, until `signal` aborts. Rejects on a fault, with the terminal given back. */
export async function showConversation({ say, ...host }: ConversationOptions): Promise<void> {
  const feed = new Feed();
  await show(feed, {
    ...host,
    mode: "converse",
    async say(text) {
      const view = await say(text);
      // A journal that cannot be read cannot be written either, and the run's outcome says so.
      if (view) feed.follow(view, host.signal).catch(() => {});
    },
  });
}

/** The dashboard leaves no trace on the screen, and a short run ends before its warnings can be read there. */
async function show(feed: Feed, host: Host): Promise<void> {
  try {
    await runDashboard(feed, host);
  } finally {
    const scene = host.mode === "watch" ? undefined : feed.scene();
    for (const warning of scene?.warnings ?? []) if (scene) host.out.write(`${plainLine(scene.run, warning)}\n`);
  }
}
