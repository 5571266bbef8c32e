import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../../system/errors.ts";
import { loadSettings } from "../../settings/load.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import type { ServiceContext } from "../context.ts";

const POLL_MS = 100;
/** A notifier that waits beside a watchdog looks at the journal twice a second. */
const TAKE_UP_MS = 3000;

/**
 * Tells of what was recorded after `after` with no supervisor, such as an abort, and of what is still owed. The writer is
 * closed. It never rejects.
 */
export async function notifyOffline(context: ServiceContext, writer: RunWriter, after: number): Promise<void> {
  const { env, warn, isDetached } = context;
  const { cwd, flags, notifies } = writer.state.started;
  try {
    const settings = await loadSettings({ cwd, flags, env });
    if (settings.notify.length === 0) return notifies ? (await openLog(writer)).noteDone() : undefined;
    const { notifyOf } = await import("./start-notifier.ts");
    const lingers = Boolean(isDetached || flags.keepAlive);
    const warning = await notifyOf({ writer, settings, env, after, lingers }, Promise.resolve());
    if (warning) warn(warning);
  } catch (error) {
    if (!notifies || (await isTakenUp(writer, after).catch(() => false))) return;
    warn(`No notice of run ${writer.id} was sent, since its settings cannot be read: ${messageOf(error)}`);
    await openLog(writer).then(
      (log) => log.noteNotifier(),
      () => {},
    );
  }
}

const openLog = async ({ paths }: RunWriter) => new (await import("./notice-log.ts")).NoticeLog(paths.notices);

/** Whether the notifier of the last start, which has that start's settings, still follows the run and tells of its end. */
async function isTakenUp(writer: RunWriter, after: number): Promise<boolean> {
  const { seq = 0 } = writer.state.ended ?? {};
  for (const until = performance.now() + TAKE_UP_MS; seq > after; await sleep(POLL_MS)) {
    const log = await openLog(writer);
    if (log.read >= seq) return true;
    if (!log.isSending() || performance.now() > until) break;
  }
  return false;
}
