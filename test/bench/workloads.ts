import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { call, scriptedModel } from "../../library/scripted-model.ts";
import { processesWith, startProgram } from "../support/program.ts";
import { put } from "./systems.ts";

const FILES = 20;
const LINES_A_FILE = 60;
const MAX_RUN_MS = 180_000;
/** Long enough for any process that is started ahead of need to be counted. */
const SETTLE_MS = 4000;
const range = (count) => Array.from({ length: count }, (_, index) => index);
const tasksOf = (round, count) => range(count).map((index) => `CHILD-${round}-${index}: do your part`);

/** From the reply that delegates to the child's first request, in milliseconds: the median of five in turn. */
export async function handOff(bench) {
  const delays = [];
  let handedAt = 0;
  await bench.run({
    async lead({ turn }) {
      await sleep(400);
      handedAt = performance.now();
      return turn < 5 ? bench.system.handOff(tasksOf(turn, 1)) : "FINISHED";
    },
    child: () => void delays.push(performance.now() - handedAt),
    children: 5,
  });
  assert.equal(delays.length, 5);
  return median(delays);
}

/** The whole command in milliseconds: 4 rounds of 4 children that each read 20 files, one a turn. */
export async function fanOut(bench, { env, onRequest } = {}) {
  let reads = 0;
  const { ms } = await bench.run({
    async lead({ turn }) {
      await onRequest?.("lead", turn);
      return turn < 4 ? bench.system.handOff(tasksOf(turn, 4)) : "FINISHED";
    },
    child({ turn, results }) {
      onRequest?.("child", turn);
      if (results[0]?.includes(`file ${turn - 1}, line ${LINES_A_FILE - 1}`)) reads++;
      return turn < FILES ? call("read", { path: `file-${turn}.txt` }) : undefined;
    },
    children: 16,
    env,
  });
  assert.equal(reads, 16 * FILES, "reads that reached the model");
  return ms;
}

/** PSS of all processes in MB, while 8 children wait for the model. */
export async function memory(bench) {
  const measured = Promise.withResolvers();
  let waiting = 0;
  await bench.run({
    lead: ({ turn }) => (turn === 0 ? bench.system.handOff(tasksOf(0, 8)) : "FINISHED"),
    async child() {
      if (++waiting === 8) measured.resolve(sleep(SETTLE_MS).then(bench.pss));
      await measured.promise;
    },
    children: 8,
  });
  return measured.promise;
}

export const pssOf = ({ pid }) =>
  Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))[1]) / 1024;

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** One system's home and project. They last for all its runs, so that each system keeps whatever caches it makes. */
export function benchOf(system) {
  const folder = mkdtempSync(join(tmpdir(), "brood-bench-"));
  const [home, cwd, temporary] = ["home", "project", "tmp"].map((name) => join(folder, name));
  for (const file of range(FILES)) {
    put(
      join(cwd, `file-${file}.txt`),
      range(LINES_A_FILE)
        .map((line) => `This is file ${file}, line ${line}.\n`)
        .join(""),
    );
  }
  put(join(temporary, ".keep"), "");
  const baseEnv = {
    PATH: process.env.PATH,
    HOME: home,
    TMPDIR: temporary,
    PI_OFFLINE: "1",
    PI_TELEMETRY: "0",
    BENCH: folder,
  };
  const processes = () => processesWith(`BENCH=${folder}`);

  return {
    system,
    folder,
    processes,
    pss: () => processes().reduce((sum, each) => sum + pssOf(each), 0),
    remove: () => rmSync(folder, { recursive: true, force: true }),

    /** Runs the system once, and checks that every child's answer reached the lead. A child that returns nothing answers. */
    async run({ lead, child, children, env }) {
      let answers = new Set();
      const model = await scriptedModel(async (request) => {
        const name = /CHILD-\d+-\d+/.exec(
          request.messages.find(({ role, text }) => role === "user" && /LEAD|CHILD/.test(text)).text,
        )?.[0];
        if (name) return (await child(request)) ?? `${name}-ANSWERED`;
        answers = new Set(request.messages.flatMap(({ text }) => text.match(/CHILD-\d+-\d+-ANSWERED/g) ?? []));
        return lead(request);
      });
      await system.setUp(home, model.settings);
      const startedAt = performance.now();
      const program = startProgram([process.execPath, ...system.command("LEAD: delegate", model.settings)], {
        cwd,
        env: { ...baseEnv, ...env },
      });
      const limit = setTimeout(() => process.kill(-program.pid, "SIGKILL"), MAX_RUN_MS);
      await once(program.child, "exit");
      const ms = performance.now() - startedAt;
      clearTimeout(limit);
      const { status, stdout, stderr } = await program.exited;
      await model.close();
      assert.deepEqual(
        [status, stdout.trim(), answers.size],
        [0, "FINISHED", children],
        `${system.name}: ${stderr.slice(-2000)}`,
      );
      return { ms };
    },
  };
}
