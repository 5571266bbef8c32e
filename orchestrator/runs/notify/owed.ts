import { type ServiceContext, withJournal } from "../context.ts";
import { NoticeLog } from "./notice-log.ts";
import { notifyOffline } from "./offline.ts";

/** For a run whose notifier was cut off, as by a reboot, and that no start will follow. */
export async function sendOwedNotices(context: ServiceContext, id: string): Promise<void> {
  const { store } = context;
  const { notices } = await store.pathsOf(id);
  if (!new NoticeLog(notices).isCutOff()) return;
  if (await withJournal(context, id, (journal) => journal.isSupervised() || journal.hasWatchdog?.())) return;
  const writer = await store.acquire(id);
  if (!writer) return;
  await writer.close();
  // At boot the network may be yet to come.
  await notifyOffline({ ...context, isDetached: true }, writer, writer.state.seq);
}
