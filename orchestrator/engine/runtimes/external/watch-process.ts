import { setImmediate as nextTick, setTimeout as sleep } from "node:timers/promises";
import { Failed, type Failure } from "../../../../protocol/failure.ts";
import { Countdown } from "../../../../system/countdown.ts";
import { messageOf } from "../../../../system/errors.ts";
import type { AttemptContext, Runtime, Worker } from "../runtime.ts";
import type { Adapter } from "./adapter.ts";
import { CommandRunner } from "./command-runner.ts";
import type { JsonlProcess } from "./jsonl-process.ts";
import { runExternalLoop } from "./loop.ts";
import { Recorder } from "./recorder.ts";

const BEATS = 4;
/** How long a program may take to start. One that has already written something else gets less. */
const START_UP_MS = { quiet: 30_000, noisy: 10_000 };
/** How long it gets to put its things away. */
const TIDY_MS = { finished: 2000, dismissed: 300 };
/** How long the recording of a dead program's last words may take. */
const DRAIN_MS = 1000;

/** Watches over one program for one attempt: its start, its pulse and its end. */
export function watchProcess(program: JsonlProcess, adapter: Adapter, context: AttemptContext, own: Runtime): Worker {
  const { supervision, external } = context;
  const recorder = new Recorder(context, {
    cancel: () => agent.cancel(),
    onIgnored: (message) => fail(frozen(message)),
  });
  const agent = adapter.connect(program, recorder, context);
  const commandRunner = new CommandRunner(own, context);
  let phase: "starting" | "open" | "over" = "starting";

  const fail = (failure: Failure) => {
    const isLost = failure.cause !== "setup" && phase === "open" && !agent.survivesRestart;
    const why = "The program cannot load its conversation again, so it was not restarted.";
    if (isLost) external.giveUp({ ...failure, message: `${failure.message}\n${why}` });
    phase = "over";
    context.fail(failure);
  };
  // Reporting throws once the attempt is over, and then there is nobody to tell.
  const crash = (error: unknown) => context.fail({ cause: "crash", message: messageOf(error) });
  const die = async (what?: string) => {
    const isStarting = phase === "starting";
    const message = await program.describeExit(what);
    // A program that cannot start would not start the next time either. One that was killed may well.
    const isHopeless = program.isBabbling || (isStarting && !program.wasKilled);
    fail({ cause: isHopeless ? "setup" : "crash", message });
  };

  const startUpMs = Math.max(external.timeouts.heartbeat, START_UP_MS.quiet);
  const giveUpOnStart = () => void die("did not answer when it was started").catch(crash);
  const startUp = [
    new Countdown(startUpMs, giveUpOnStart),
    new Countdown(START_UP_MS.noisy, giveUpOnStart, () => program.noise !== undefined),
  ];

  let isPinging = false;
  const beat = async () => {
    if (isPinging || commandRunner.isRunning) return; // A borrowed worker has a pulse of its own.
    isPinging = true;
    if (phase === "open") await agent.ping();
    isPinging = false;
    await supervision.heartbeat();
  };
  const pulse = setInterval(() => beat().catch(() => {}), external.timeouts.heartbeat / BEATS);

  const work = async () => {
    await nextTick();
    const memory = await agent.open();
    for (const clock of startUp) clock.stop();
    if (phase === "starting") phase = "open";
    await runExternalLoop(agent, { ...context, memory, recorder, commandRunner });
  };
  work()
    .catch((error) => {
      if (error instanceof Failed) return fail(error.failure);
      return die(program.isClosed ? undefined : `could not be followed (${messageOf(error)})`);
    })
    .catch(crash);
  program.closed
    .then(() => sleep(DRAIN_MS, undefined, { ref: false }))
    .then(() => die())
    .catch(crash);

  return {
    pid: program.pid,
    interrupt(spans) {
      commandRunner.interrupt(spans);
      recorder.interrupt(agent.isBusy);
    },
    async dismiss({ finished }) {
      phase = "over";
      clearInterval(pulse);
      for (const clock of startUp) clock.stop();
      recorder.stop();
      if (!finished) agent.cancel();
      await nextTick();
      await Promise.all([program.end(finished ? TIDY_MS.finished : TIDY_MS.dismissed), commandRunner.end()]);
    },
  };
}

const frozen = (message: string): Failure => ({ cause: "frozen", message });
