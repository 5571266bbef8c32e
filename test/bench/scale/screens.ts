import { setTimeout as sleep } from "node:timers/promises";
import { call } from "../../../library/scripted-model.ts";
import { Streams } from "../../../orchestrator/engine/streams.ts";
import { serveControl } from "../../../orchestrator/store/socket.ts";
import { processesWith } from "../../support/program.ts";
import { JournalWriter } from "./journal-writer.ts";
import { cpuMsOf, never, range, withMachine } from "./machine.ts";

const [DOWN, UP] = ["\x1b[B", "\x1b[A"];
const KEYS = 60;
/** No multiple of the frame rate, so that keys fall at every point of a frame. */
const BETWEEN_KEYS_MS = 83;
const WORD_MS = 50;
const SETTLE_MS = 5000;
const IDLE_MS = 10_000;

export const dashboard = {
  title: "streaming agents, at 120 by 40",
  sizes: [20, 200],
  limits: { "key, median, ms": 50, "key, 95th percentile, ms": 50, "live heap, growth, MB": 5 },
  measure: (size, { minutes }) =>
    withMachine({}, async (machine) => {
      const { stop } = await streamAgents(machine, size);
      try {
        const brood = machine.start(["watch"], { terminal: true });
        await brood.draws(new RegExp(`${size} model`));
        const keys = await timeKeys(brood);
        const [heapBefore, before] = [await brood.liveMb(), brood.soFar()];
        await sleep(minutes * 60_000);
        const [after, heapAfter] = [brood.soFar(), await brood.liveMb()];
        brood.press("q");
        const { peakMb } = await brood.ended();
        const percentile = (figure, share) => keys.map((key) => key[figure]).sort((a, b) => a - b)[KEYS * share];
        return {
          "key, median, ms": percentile("ms", 0.5),
          "key, 95th percentile, ms": percentile("ms", 0.95),
          "key, 95th percentile, CPU ms": percentile("cpuMs", 0.95),
          "CPU, % of a core": (100 * (after.cpuMs - before.cpuMs)) / (after.ms - before.ms),
          "peak, MB": peakMb,
          [`live heap after ${minutes} min, MB`]: heapAfter,
          "live heap, growth, MB": heapAfter - heapBefore,
        };
      } finally {
        await stop();
      }
    }),
};

export const idle = {
  title: "children that wait for the model",
  sizes: [8],
  limits: { "all processes, % of a core": 1, "with the dashboard, % of a core": 5 },
  measure: async (size) => ({
    "all processes, % of a core": await idleCpu(size, { terminal: false }),
    "with the dashboard, % of a core": await idleCpu(size, { terminal: true }),
  }),
};

/** This process stands in for the supervisor, since 200 real workers would be most of what is measured. */
export async function streamAgents(machine, size, turnsSoFar = 0) {
  const journal = new JournalWriter(machine);
  const streams = new Streams();
  const agents = journal.delegate(range(size).map((index) => `Review module ${index}`));
  for (const _ of range(turnsSoFar)) {
    for (const agent of agents) {
      journal.ask(agent);
      journal.read(agent);
    }
    await journal.writer.written();
  }
  for (const agent of agents) journal.ask(agent);
  await journal.writer.written();
  const stopServing = await serveControl(journal.writer.paths.run, {
    liveOutput: async ({ agent }) => streams.liveOutput(agent),
  });
  let tick = 0;
  const timer = setInterval(() => {
    tick++;
    for (const [index, agent] of agents.entries()) {
      streams.add(agent.id, agent.modelRequest.span, (tick + index) % 15 ? `word${tick} ` : "end.\n");
      if ((tick + index) % 200) continue; // A turn takes 200 words.
      streams.drop(agent.modelRequest.span);
      journal.read(agent);
      journal.ask(agent);
    }
  }, WORD_MS);
  function stop() {
    clearInterval(timer);
    stopServing();
    return journal.writer.close();
  }
  return { journal, stop };
}

/** From each key to the frame that shows its row selected. */
async function timeKeys(brood) {
  const delays = [];
  for (const key of range(KEYS)) {
    await sleep(BETWEEN_KEYS_MS);
    const [pressedAt, busyMs] = [performance.now(), brood.busyMs()];
    brood.press(key % 8 < 4 ? DOWN : UP);
    await brood.draws(/❯/);
    delays.push({ ms: performance.now() - pressedAt, cpuMs: brood.busyMs() - busyMs });
  }
  return delays;
}

function idleCpu(size, { terminal }) {
  const allWait = Promise.withResolvers();
  let waiting = 0;
  function reply({ task }) {
    if (task === "Lead") return range(size).map((index) => call("delegate", { task: `Wait ${index}` }));
    if (++waiting === size) allWait.resolve();
    return never();
  }
  return withMachine({ reply }, async (machine) => {
    const brood = machine.start(["run", "Lead"], { terminal });
    await brood.reaches(allWait.promise);
    await sleep(SETTLE_MS);
    const processes = processesWith(`BROOD_HOME=${machine.store}`);
    const cpuMs = () => processes.reduce((sum, { pid }) => sum + cpuMsOf(pid), 0);
    const before = cpuMs();
    await sleep(IDLE_MS);
    const share = (100 * (cpuMs() - before)) / IDLE_MS;
    brood.kill("SIGINT");
    await brood.ended(130);
    return share;
  });
}
