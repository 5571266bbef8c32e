import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { openaiChat } from "../../../library/scripted-model/openai-chat.ts";
import { answerOf } from "../../../library/scripted-model/script.ts";
import { listen, startStream } from "../../../library/scripted-model/server.ts";
import { signal } from "../../../system/processes.ts";
import { processesWith, startProgram } from "../../support/program.ts";

const BROOD = join(import.meta.dirname, "../../../dist/brood.js");
const NODE = [process.execPath, "--import", join(import.meta.dirname, "probe.mjs")];
const MAX_RUN_MS = 900_000;
const MAX_DRAW_MS = 20_000;
const POLL_MS = 10;
const MS_A_TICK = 10;

export const range = (count) => Array.from({ length: count }, (_, index) => index);
export const never = () => new Promise(() => {});

/** Gives `use` a home, a project, a store, and a model whose every answer comes from `reply`. */
export async function withMachine({ reply = never, settings = {}, minutes = 0, contextWindow = 10_000_000 }, use) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "brood-scale-")));
  const [cwd, store] = [join(folder, "project"), join(folder, "store")];
  const model = await serveModel(reply);
  const provider = { api: "openai-chat", baseUrl: `${model.url}/v1`, contextWindow };
  for (const path of ["project/.brood", ".config/brood"]) mkdirSync(join(folder, path), { recursive: true });
  writeFileSync(
    join(folder, ".config/brood/config.yaml"),
    JSON.stringify({ model: "scripted/model", providers: { scripted: provider }, ...settings }),
  );
  const env = { PATH: process.env.PATH, LANG: "C.UTF-8", TERM: "xterm-256color", HOME: folder, BROOD_HOME: store };
  const leftovers = () => processesWith(`BROOD_HOME=${store}`);
  const clear = () => {
    for (const { pid } of leftovers()) signal(pid, "SIGKILL");
  };
  const watchdog = setTimeout(clear, MAX_RUN_MS + minutes * 60_000);
  // The command has a process group of its own, which Ctrl-C does not reach. Its end fails the measure.
  process.once("SIGINT", clear);
  let started = 0;
  const start = (args, options = {}) =>
    startBrood(args, { ...options, cwd, env: { ...env, ...options.env, PROBE_FILE: join(folder, `${++started}`) } });

  try {
    await start(["ls"]).ended(); // Node's compile cache is warm for every start but a user's first.
    const write = (name, text) => writeFileSync(join(cwd, name), text);
    const run = (args, options) => start(args, options).ended();
    const workers = () => leftovers().filter(({ command }) => command.includes("worker.js"));
    const result = await use({ cwd, store, write, start, run, processes: leftovers, workers });
    assert.deepEqual(leftovers(), []);
    return result;
  } finally {
    clearTimeout(watchdog);
    process.off("SIGINT", clear);
    clear();
    await model.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Unlike the tests' model it keeps no request, which for a long conversation would take gigabytes. */
function serveModel(reply) {
  return listen(async ({ body, response }) => {
    const prompt = openaiChat.read(body);
    const { messages } = prompt;
    const turn = messages.filter(({ role }) => role === "assistant").length;
    const parts = await reply({ task: messages[0].text, turn, messages });
    const { opening, content, closing } = openaiChat.frames(answerOf(parts, prompt));
    startStream(response).end(opening + content.join("") + closing);
  });
}

function startBrood(args, { terminal, cwd, env, input }) {
  const command = [...NODE, BROOD, ...args];
  const startedAt = performance.now();
  const program = startProgram(terminal ? inTerminal(command) : command, { cwd, env, input: terminal ? null : input });
  const probe = () => JSON.parse(readFileSync(env.PROBE_FILE, "utf8"));
  const proc = (file) => readFileSync(`/proc/${probe().pid}/${file}`, "utf8");

  return {
    press: (key) => program.child.stdin.write(key),
    printed: program.printed,
    kill: (name) => process.kill(probe().pid, name),
    /** Waits for `promise`, unless the command exits first. */
    reaches: (promise) =>
      Promise.race([promise, program.exited.then(({ stderr }) => assert.fail(stderr.slice(-2000)))]),
    /** Waits until what it draws from now on matches. */
    async draws(pattern) {
      const late = AbortSignal.timeout(MAX_DRAW_MS);
      const drawn = () => stripVTControlCharacters(program.output.stdout);
      program.output.stdout = "";
      while (!pattern.test(drawn())) {
        await once(program.child, "output", { signal: late }).catch(() =>
          assert.fail(`No ${pattern} in ${drawn().slice(-5000)}`),
        );
      }
    },
    soFar: () => ({
      ms: performance.now() - startedAt,
      cpuMs: cpuMsOf(probe().pid),
      mb: /VmRSS:\s+(\d+)/.exec(proc("status"))[1] / 1024,
    }),
    /** Of its main thread alone, but to the nanosecond. */
    busyMs: () => proc("schedstat").split(" ")[0] / 1e6,
    /** What is left of its heap after a full collection. */
    async liveMb() {
      const { pid, at } = probe();
      process.kill(pid, "SIGUSR2");
      while (probe().at === at && signal(pid, 0)) await sleep(POLL_MS);
      return probe().liveMb;
    },
    async ended(expected = 0) {
      const exit = await program.exited;
      assert.equal(exit.status, expected, exit.stderr.slice(-2000));
      return { ...exit, ...probe(), ms: performance.now() - startedAt };
    },
  };
}

/** util-linux's `script` gives it a terminal whose keys and screen are pipes, so that a key can be timed. */
function inTerminal(command) {
  const words = command.map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(" ");
  return ["script", "--quiet", "--return", "--command", `stty cols 120 rows 40; exec ${words}`, "/dev/null"];
}

export function cpuMsOf(pid) {
  const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
  // User and system time are fields 14 and 15 of proc_pid_stat(5). The third is the first after the command's name.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return (Number(fields[14 - 3]) + Number(fields[15 - 3])) * MS_A_TICK;
}
