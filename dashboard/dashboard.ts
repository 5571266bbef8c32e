import { messageOf } from "../protocol/errors.ts";
import type { Feed } from "./feed.ts";
import { type Effects, situationOf } from "./input/bindings.ts";
import { press } from "./input/press.ts";
import { initialUi, isLive, type Ui } from "./scene.ts";
import { takeTerminal } from "./terminal.tsx";
import { drawFrame, type Frame } from "./views/frame.ts";

/** The run redraws the screen at most this often. A key redraws it at once. */
const FRAME_MS = 125;
/** While nothing has changed for this many frames, what streams is asked for only once in as many. */
const CALM_FRAMES = 4;
const NOTICE_MS = 4000;

export interface Host {
  out: NodeJS.WriteStream;
  mode: Ui["mode"];
  /** Ends the dashboard. */
  signal: AbortSignal;
  interrupt(): void;
  quit(): void;
  say?(text: string): Promise<void>;
}

/** Shows a feed until the host's signal aborts, and rejects on any fault. Either way the terminal is given back. */
export async function runDashboard(feed: Feed, host: Host): Promise<void> {
  const { promise: over, resolve, reject: fail } = Promise.withResolvers<void>();
  const ui = initialUi(host.mode);
  let frame: Frame | undefined;
  let [drawnVersion, drawnSecond, calmFor, noticeUntil] = [0, 0, 0, 0];
  let isOpen = true;

  const guarded = (work: () => void) => {
    try {
      if (isOpen) work();
    } catch (error) {
      fail(error);
    }
  };
  const report = (outcome: Promise<void> | undefined, done?: string, undo?: () => void) =>
    outcome
      ?.then(
        () => {
          ui.notice = done;
          noticeUntil = Date.now() + NOTICE_MS;
        },
        (error) => {
          ui.error = messageOf(error);
          undo?.();
        },
      )
      .then(() => guarded(terminal.redraw));
  const effects: Effects = {
    command: (command, done, undo) => report(feed.view?.command(command), done, undo),
    say: (text, undo) => report(host.say?.(text), undefined, undo),
    interrupt: host.interrupt,
    quit: host.quit,
  };

  const terminal = takeTerminal(host.out, {
    fail,
    draw(size) {
      [drawnVersion, drawnSecond] = [feed.version, thisSecond()];
      frame = drawFrame(situationOf(feed.scene(), ui), size);
      return frame;
    },
    press: (keys) =>
      guarded(() => {
        for (const key of keys) press({ ...situationOf(feed.scene(), ui), effects, detail: frame?.detail }, key);
        [calmFor, noticeUntil] = [0, Date.now() + NOTICE_MS];
        terminal.redraw();
      }),
  });

  const tick = () => {
    const scene = feed.scene();
    const isNoticeStale = ui.notice && Date.now() > noticeUntil;
    if (isNoticeStale) ui.notice = undefined;
    calmFor = feed.version === drawnVersion ? calmFor + 1 : 0;
    if (calmFor === 0 || isNoticeStale || (scene && isLive(scene) && thisSecond() !== drawnSecond)) terminal.redraw();
    if (calmFor < CALM_FRAMES || calmFor % CALM_FRAMES === 0) feed.glimpse().catch(fail);
  };
  const ticker = setInterval(guarded, FRAME_MS, tick);
  host.signal.addEventListener("abort", () => resolve());
  try {
    if (!host.signal.aborted) await over;
  } finally {
    isOpen = false;
    clearInterval(ticker);
    await terminal.release();
  }
}

const thisSecond = () => Math.floor(Date.now() / 1000);
