import type { RunView } from "../../orchestrator/runs/run-view.ts";
import { rowOf } from "../../state/run-row.ts";
import { isLive } from "../../state/snapshot.ts";
import { steadyNow } from "../../system/clock.ts";
import { messageOf } from "../../system/errors.ts";
import { oneLine, sanitize } from "../text.ts";
import { Bell } from "./bell.ts";
import type { Conversation } from "./conversation/conversation.ts";
import type { Feed } from "./feed.ts";
import { type Context, type Effects, situationOf } from "./input/context.ts";
import type { Key } from "./input/key.ts";
import { press } from "./input/press.ts";
import { printOutcome } from "./print-outcome.ts";
import { initialUi, type Ui } from "./scene.ts";
import { takeTerminal } from "./terminal.tsx";
import { drawFrame, type Frame } from "./views/frame.ts";
import type { Size } from "./views/layout.ts";

/** The run redraws the screen at most this often. A key redraws it at once. */
const FRAME_MS = 125;
const NOTICE_MS = 4000;
const BELL_MS = 500;

/** The longer nothing has happened, the more seldom it asks what streams and moves the clocks on. */
function paceAfter(calmMs: number): { outputMs: number; clockMs: number } {
  if (calmMs < 1000) return { outputMs: 0, clockMs: 1000 };
  return calmMs < 15_000 ? { outputMs: 250, clockMs: 1000 } : { outputMs: 1000, clockMs: 5000 };
}

export interface Host {
  out: NodeJS.WriteStream;
  mode: Ui["mode"];
  isInOverview?: boolean;
  /** Ends the dashboard. */
  signal: AbortSignal;
  interrupt(): void;
  quit(): void;
  conversation?: Conversation;
  /** Called once, before the first frame. */
  onOpen?(context: Context): void;
}

/** Shows a feed until the host's signal aborts, and rejects on any fault. Either way the terminal is given back. */
export async function runDashboard(feed: Feed, host: Host): Promise<void> {
  const { promise: over, resolve, reject: fail } = Promise.withResolvers<void>();
  const ui: Ui = { ...initialUi(host.mode), isInOverview: host.isInOverview };
  const bell = host.isInOverview ? undefined : new Bell(host.out); // The overview rings for all runs.
  let bellLookedAt = 0;
  let drawn: { frame: Frame; version: number; at: number } | undefined;
  let [stirredAt, outputAskedAt, noticedAt] = [steadyNow(), 0, 0];
  let pendingRedraw: NodeJS.Immediate | undefined;
  let isOpen = true;

  const effects: Effects = {
    command: (command, done, undo) =>
      report(
        ask((view) => view.command(command)).then(() => done),
        undo,
      ),
    report,
    redraw: () => feed.version++,
    lendTerminal: (use) => terminal.lend(() => use(host.signal)),
    conversation: host.conversation,
    diff: (request) => ask((view) => view.diff(request)),
    merge: (request) => ask((view) => view.merge(request)),
    undo: (request) => ask((view) => view.undo(request)),
    interrupt: host.interrupt,
    quit: host.quit,
  };
  host.onOpen?.({ ...situationOf(feed.scene(), ui), effects });
  const terminal = takeTerminal(host.out, { draw, press: (keys) => guarded(() => pressAll(keys)), fail });
  const ticker = setInterval(guarded, FRAME_MS, tick);
  host.signal.addEventListener("abort", () => resolve());
  try {
    if (!host.signal.aborted) await over;
  } finally {
    isOpen = false;
    clearInterval(ticker);
    const { review } = ui;
    ui.review = undefined;
    await terminal.release();
    if (review) await printOutcome(review, host.out);
    if (ui.composer?.draft.text.trim()) host.out.write(`This was not sent: ${sanitize(ui.composer.draft.text)}\n`);
  }

  function draw(size: Size): Frame {
    drawn = { frame: drawFrame(situationOf(feed.scene(), ui), size), version: feed.version, at: steadyNow() };
    return drawn.frame;
  }

  function tick(): void {
    if (host.out.writableLength > 0) return; // The terminal has yet to take the last frame.
    const now = steadyNow();
    const scene = feed.scene();
    const hasNews = feed.version !== drawn?.version;
    if (hasNews) stirredAt = now;
    if (scene && now - bellLookedAt >= BELL_MS) {
      bellLookedAt = now;
      bell?.look([rowOf(scene, now)]);
    }
    const { outputMs, clockMs } = paceAfter(now - stirredAt);
    const clocksMoved =
      scene &&
      (isLive(scene) || scene.hasWatchdog) &&
      Math.floor(now / clockMs) > Math.floor((drawn?.at ?? 0) / clockMs);
    const isNoticeStale = ui.notice && now - noticedAt > NOTICE_MS;
    if (isNoticeStale) ui.notice = undefined;
    if (hasNews || clocksMoved || isNoticeStale) terminal.redraw();
    if (now - outputAskedAt < outputMs) return;
    outputAskedAt = now;
    feed.askForOutput().catch(fail);
  }

  function pressAll(keys: Key[]): void {
    for (const key of keys) press({ ...situationOf(feed.scene(), ui), effects, detail: drawn?.frame.detail }, key);
    redrawSoon();
  }

  async function report(work: Promise<unknown>, undo?: () => void): Promise<void> {
    try {
      const notice = await work;
      if (typeof notice === "string") ui.notice = oneLine(notice);
    } catch (error) {
      ui.error = messageOf(error);
      undo?.();
    }
    redrawSoon();
  }

  /** The frame is drawn after the caller has taken the reply. A run with no supervisor is not followed, so it is read. */
  async function ask<Reply>(request: (view: RunView) => Promise<Reply>): Promise<Reply> {
    if (!feed.view) throw new Error("no run has started");
    return request(feed.view).finally(() => {
      if (host.conversation) guarded(() => feed.catchUp());
      redrawSoon();
    });
  }

  /** Keys that arrive together get one frame. */
  function redrawSoon(): void {
    stirredAt = noticedAt = steadyNow();
    clearImmediate(pendingRedraw);
    pendingRedraw = setImmediate(guarded, terminal.redraw);
  }

  /** What a timer or a key throws would end the process, and the run that it supervises. */
  function guarded(work: () => void): void {
    try {
      if (isOpen) work();
    } catch (error) {
      fail(error);
    }
  }
}
