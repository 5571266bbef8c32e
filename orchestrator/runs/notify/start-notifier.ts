import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { NotifierTask } from "../../../protocol/notice.ts";
import { nextResumeOf } from "../../../state/keep-alive.ts";
import { nodeCommand } from "../../../system/child.ts";
import { messageOf } from "../../../system/errors.ts";
import { readLines } from "../../../system/rpc.ts";
import { withoutKeys } from "../../settings/models/provider-keys.ts";
import type { Settings } from "../../settings/settings.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { NoticeLog } from "./notice-log.ts";

const MAX_STARTS = 3;
/** How long whoever has ended a run waits to hear that its last notices went out. The notifier goes on by itself. */
const LAST_NOTICES_MS = 4000;

interface NotifierOptions {
  writer: RunWriter;
  settings: Settings;
  env: NodeJS.ProcessEnv;
  after: number;
  lingers: boolean;
  inPool?: NotifierTask["inPool"];
}

/**
 * Has a process of its own tell a person of this start of a run. So nothing that a recipient does can hold up the
 * run, and the supervisor's death is told too. Resolves soon after `over`, to a warning if there is one that the
 * journal could no longer take.
 */
export async function notifyOf(start: NotifierOptions, over: Promise<unknown>): Promise<string | undefined> {
  const { writer } = start;
  const late: string[] = [];
  let isOver = false;
  const warn = (message: string) => (isOver || writer.state.ended ? late.push(message) : writer.warnOnce({ message }));
  const done = (async () => {
    for (let starts = 1; starts <= MAX_STARTS; starts++) {
      const failure = await runNotifier(start, warn).catch((error) => `could not be started (${messageOf(error)})`);
      if (!failure) return;
      if (starts === MAX_STARTS)
        warn(`Nobody is told of this run any more: the process that sends notices ${failure}.`);
    }
  })();
  await over.catch(() => {});
  isOver = true;
  // Its folder goes with this process.
  if (start.inPool) return done.then(() => late.join(" ") || undefined);
  // Its watchdog must not be kept waiting, and nobody is there to read a warning.
  if (writer.state.ended && nextResumeOf(writer.state)) return undefined;
  const waited = new AbortController();
  const isSlow = await Promise.race([done, sleep(LAST_NOTICES_MS, true, { signal: waited.signal })]);
  waited.abort();
  if (isSlow) late.push(`A notice was slow to go out. \`brood status ${writer.id}\` says if it never arrived.`);
  return late.join(" ") || undefined;
}

/** Resolves when it has exited: to how, unless it had done its work. */
function runNotifier(
  { writer, settings, env, after, lingers, inPool }: NotifierOptions,
  warn: (message: string) => void,
) {
  const { notify: recipients, secrets, keyVariables } = settings;
  const { store, notices } = writer.paths;
  const task: NotifierTask = { run: writer.id, after, recipients, secrets, lingers, inPool, paths: { store, notices } };
  return new Promise<string | undefined>((resolve, reject) => {
    const [node = "", ...args] = nodeCommand("notifier.js");
    const notifier = spawn(node, args, {
      env: withoutKeys(env, keyVariables),
      detached: true,
      stdio: ["pipe", "pipe", "ignore"],
    });
    if (inPool) new NoticeLog(notices).noteNotifierInPool();
    else new NoticeLog(notices).noteNotifier(notifier.pid);
    notifier.on("error", reject).on("close", (status, signal) => {
      resolve(status === 0 ? undefined : `ended (${signal ?? `status ${status}`})`);
    });
    notifier.stdin.on("error", () => {}).end(JSON.stringify(task));
    readLines(notifier.stdout.on("error", reject), warn);
    notifier.unref();
    (notifier.stdout as Socket).unref();
  });
}
