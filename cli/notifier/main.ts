import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { NoticeLog } from "../../orchestrator/runs/notify/notice-log.ts";
import type { RunView } from "../../orchestrator/runs/run-view.ts";
import { Runs } from "../../orchestrator/runs/runs.ts";
import type { NotifierTask } from "../../protocol/notice.ts";
import { nextResumeOf } from "../../state/keep-alive.ts";
import { Occasions } from "../../state/occasions.ts";
import { RunReader, takeSnapshot } from "../../state/reader.ts";
import { isLive, type RunSnapshot } from "../../state/snapshot.ts";
import { messageOf } from "../../system/errors.ts";
import { Dispatcher } from "./dispatcher.ts";
import { isAwaited, takeTurn } from "./turn.ts";

// A process of its own beside each supervisor that has `notify` set. It follows the journal as any reader does, tells
// of what it finds, and leaves when that start of the run is over, however it ended.

const POLL_MS = 100;
const SLOW_POLL_MS = 500;
/** A shutdown signals this process with the supervisor, whose suspension is still to be told. */
const LAST_WORDS_MS = 3000;
/** Meanwhile a machine has one run less. */
const LINGER_IN_POOL_MS = 20_000;

process.title = "brood notifier";
process.stdout.on("error", () => {}); // The supervisor has gone.
const warn = (message: string) => void process.stdout.write(`${message.replaceAll("\n", " ")}\n`);
let mustLeave = false;
process.on("SIGTERM", () =>
  setTimeout(() => {
    mustLeave = true;
  }, LAST_WORDS_MS),
);

try {
  const task = (await json(process.stdin)) as NotifierTask;
  const unlock = takeTurn(task.paths.notices);
  if (!unlock) throw new Error("an earlier process still sends this run's notices");
  const runs = new Runs({ cwd: "/", env: { ...process.env, BROOD_HOME: task.paths.store }, warn });
  await runs.withView(task.run, (view) => follow(view, task));
  unlock();
} catch (error) {
  warn(`Notices cannot be sent: ${messageOf(error)}`);
  process.exitCode = 1;
}
process.stdout.write("", () => process.exit(process.exitCode ?? Number(mustLeave)));

async function follow(view: RunView, task: NotifierTask): Promise<void> {
  const occasions = new Occasions(task.after);
  let starts = 0;
  const reader = new RunReader(view, (event, run) => {
    // An abort is told from here too, since whoever gives it may lack the variables for that.
    if (event.type === "run.started" && !event.offline && event.seq > task.after) starts++;
    occasions.add(event, run);
  });
  let snapshot = reader.read();
  const log = new NoticeLog(task.paths.notices);
  const dispatcher = new Dispatcher(task, () => reader.snapshot(), log, warn);
  for (let lookedAt = 0; ; snapshot = reader.read()) {
    const isOwn = starts <= 1; // A later start has a notifier of its own.
    // Only the next life knows what became of a pool's run whose supervisor has gone.
    if (isOwn && !isLive(snapshot) && !task.inPool) occasions.addStop(snapshot);
    dispatcher.dispatch(occasions.take());
    if (starts !== 1 || mustLeave || !(isLive(snapshot) || awaitsWatchdog(snapshot))) break;
    if (performance.now() - lookedAt >= SLOW_POLL_MS) {
      lookedAt = performance.now();
      // Only the supervisor knows whether an agent that looks stuck is streaming.
      if (occasions.findStuck(snapshot).length > 0) occasions.addStuck(await takeSnapshot(view, reader));
    }
    await sleep(isLive(snapshot) ? POLL_MS : SLOW_POLL_MS);
  }
  log.noteRead(reader.seq);
  // A run that is to go on must not wait for that, and its next life sends what is owed.
  const lingerMs = nextResumeOf(snapshot.run) ? 0 : LINGER_IN_POOL_MS;
  const until = task.inPool ? performance.now() + lingerMs : Number.POSITIVE_INFINITY;
  await dispatcher.close(() => mustLeave || performance.now() > until || isAwaited(task.paths.notices));
  if (!mustLeave) log.noteDone(task.inPool ? undefined : process.pid);
}

/** It may yet give up, or die, and then no supervisor would come to tell of that. */
function awaitsWatchdog({ run, hasWatchdog, supervised }: RunSnapshot): boolean {
  return (hasWatchdog || supervised) && nextResumeOf(run) !== undefined;
}
