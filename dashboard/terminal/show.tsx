import type { RunView } from "../../orchestrator/runs/run-view.ts";
import { messageOf } from "../../system/errors.ts";
import { plainLine, printProgress } from "../plain.ts";
import { oneLine } from "../text.ts";
import { connect } from "./conversation/connect.ts";
import type { Conversation } from "./conversation/conversation.ts";
import { pickConversation, showNotes } from "./conversation/reopen.ts";
import { type Host, runDashboard } from "./dashboard.ts";
import { Feed } from "./feed.ts";
import type { Context } from "./input/context.ts";

interface DashboardOptions {
  out: NodeJS.WriteStream;
  /** `run` lasts until the run ends, and Ctrl-C calls `onInterrupt`. `watch` lasts until the person quits. */
  mode: "run" | "watch";
  /** Then Ctrl-C calls `onInterrupt` too, and `q` only leaves this run. */
  isInOverview?: boolean;
  onInterrupt(): void;
  signal?: AbortSignal;
}

/** Resolves with the terminal given back. It never rejects: after a fault of its own it goes on in plain lines. */
export async function showDashboard(
  view: RunView,
  { out, mode, isInOverview, onInterrupt, signal }: DashboardOptions,
): Promise<void> {
  const feed = new Feed();
  const end = new AbortController();
  const ended = signal ? AbortSignal.any([signal, end.signal]) : end.signal;
  const leave = mode === "run" ? onInterrupt : () => end.abort();
  const followed = (mode === "run" ? feed.follow(view, ended) : feed.watch(view, ended)).finally(() => end.abort());
  const [shown, fed] = await Promise.allSettled([
    show(feed, {
      out,
      mode,
      isInOverview,
      signal: ended,
      interrupt: isInOverview ? onInterrupt : leave,
      quit: leave,
    }).finally(() => end.abort()),
    followed,
  ]);
  const failure = [shown, fed].find((outcome) => outcome.status === "rejected");
  if (!failure) return;
  out.write(`The dashboard stopped (${oneLine(messageOf(failure.reason))}). The run is not affected.\n`);
  await printProgress(view, feed.scene()?.run.seq ?? 0, out, signal).catch(() => {});
}

interface ConversationOptions extends Pick<Host, "out" | "signal" | "interrupt" | "quit"> {
  conversation: Conversation;
  /** Whether it begins with the list of earlier conversations. */
  withPicker: boolean;
  /** From opening the conversation. */
  notes: string[];
}

/** The dashboard with a prompt, until `signal` aborts. Rejects on a fault, with the terminal given back. */
export async function showConversation({ withPicker, notes, ...host }: ConversationOptions): Promise<void> {
  const { conversation, signal } = host;
  const feed = new Feed();
  const onOpen = (opened: Context) => {
    const context = opened.ui.composer && { ...opened, composer: opened.ui.composer, conversation };
    if (!context) return;
    connect(context, feed, signal);
    showNotes(context, notes);
    if (withPicker) pickConversation(context);
  };
  try {
    await show(feed, { ...host, mode: "converse", onOpen });
  } finally {
    conversation.onChange = conversation.onWarning = undefined;
  }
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
