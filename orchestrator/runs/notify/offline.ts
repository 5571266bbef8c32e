import { messageOf } from "../../../system/errors.ts";
import { loadSettings } from "../../settings/load.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import type { ServiceContext } from "../context.ts";

/** Tells of what was recorded after `after` with no supervisor, such as an abort. The writer is closed. It never rejects. */
export async function notifyOffline({ env, warn }: ServiceContext, writer: RunWriter, after: number): Promise<void> {
  const { cwd, flags, notifies } = writer.state.started;
  try {
    const settings = await loadSettings({ cwd, flags, env });
    if (settings.notify.length === 0) return;
    const { notifyOf } = await import("./start-notifier.ts");
    const warning = await notifyOf({ writer, settings, env, after }, Promise.resolve());
    if (warning) warn(warning);
  } catch (error) {
    if (notifies) warn(`No notice was sent, since the run's settings cannot be read: ${messageOf(error)}`);
  }
}
