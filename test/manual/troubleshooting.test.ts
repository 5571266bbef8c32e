import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { bash, hold } from "../support/calls.ts";
import { expectTraceOf, startCollector } from "../support/collector.ts";
import { statusOf } from "../support/keep-alive.ts";
import { fault, httpError, usage } from "../support/model.ts";
import { findProgram, needs } from "../support/needs.ts";
import { startOllama } from "../support/ollama.ts";
import { poolTest } from "../support/pool.ts";
import { freePort } from "../support/ports.ts";
import { ANSWER } from "../support/tiny-model.ts";
import { createMachine } from "./machine.ts";
import { stepsOf } from "./page.ts";
import { follow } from "./reader.ts";
import { FIX, FIXED, READ, SHOP } from "./shop.ts";

const entries = Map.groupBy(stepsOf("docs/troubleshooting.md"), ({ heading }) => heading);
const tested = [];

/** `play` provokes the messages under a heading of the page, and takes its steps. */
function entry(heading, { script = ["Done."], test: declare = test, ...options }, play) {
  tested.push(heading);
  declare(heading, async () => {
    const machine = await createMachine(script, options);
    await follow(entries.get(heading), machine, (reader) => play(reader, machine));
  });
}

const withSandbox = needs("bwrap", "socat", "rg");
const MENDS = [FIX, "Done."];
const SETTINGS = "~/.config/brood/config.yaml";

entry("There is no key", { hasKey: false }, async ({ see, run }, { brood }) => {
  see(await brood("run", "TASK"), 2);
  await run("export");
  await run("brood run");
});

entry("The model is unknown", {}, async ({ see, run }, { brood }) => {
  see(await brood("run", "--model", "sonet", "TASK"), 2);
  expect(await run("brood models")).toContain("anthropic/claude-sonnet-5-6");
  await run("brood run");
});

entry("The model has no price", {}, async ({ see, run }, { brood }) => {
  see(await brood("run", "--model", "anthropic/claude-next", "--max-cost", "2", "TASK"), 2);
  await run("brood run");
});

entry("The project is not trusted", {}, async ({ see, run }, { brood, write, exists, folder }) => {
  write(".brood/config.yaml", "worktreeSetup: npm ci");
  see(await brood("run", "--worktree", "TASK"), 0);
  await brood("trust");
  write(".brood/config.yaml", `worktreeSetup: touch ${folder}/set-up`);
  see(await brood("run", "--worktree", "TASK"), 2);
  await run("brood trust");
  await run("brood run");
  expect(exists("../set-up")).toBe(true);
});

entry("Standard input has data", {}, async ({ see, run }, { brood, model }) => {
  see(await brood("run", "TASK", { input: "data" }), 2);
  await run("git log");
  await run("brood run");
  expect(model.requests.map(({ task }) => task)).toEqual([expect.stringMatching(/^TASK.*Start/s), "TASK"]);
});

entry("The sandbox cannot start", { test: withSandbox }, async ({ see, run, skip }, { brood, folder }) => {
  const PATH = join(folder, "bare");
  mkdirSync(PATH);
  for (const name of ["bash", "git"]) symlinkSync(findProgram(name), join(PATH, name));
  see(await brood("run", "--sandbox", "TASK", { env: { PATH } }), 2);
  skip("sudo apt install", "It changes the machine. The tests' own PATH has those programs");
  await run("brood run");
});

entry("Claude Code's sandbox is on", { test: withSandbox }, async ({ see, run }, { brood, write }) => {
  write(".claude/settings.json", JSON.stringify({ sandbox: { enabled: true } }));
  see(await brood("run", "TASK"), 2);
  await run("brood run");
});

entry("The key is refused", { env: { ANTHROPIC_API_KEY: "sk-ant-revoked" } }, async ({ see, run }, { brood }) => {
  see(await brood("run", "TASK"), 3);
  await run("export");
  await run("brood doctor");
  await run("brood resume");
});

entry(
  "The budget is spent",
  { script: [[READ, usage({ input: 50_000, output: 200_000 })], "Done."] },
  async ({ see, run }, { brood }) => {
    see(await brood("run", "--max-cost", "2", "TASK"), 3);
    expect(await run("brood status")).toMatch(/^1 +lead .*\$2\.10/m);
    await run("brood resume");
  },
);

entry(
  "It was stopped, or ran out of time",
  { script: [bash("until [ -e go ]; do sleep 0.02; done"), "Done."] },
  async ({ see, run }, machine) => {
    const program = machine.start("run", "TASK");
    await program.printed(/bash until/);
    program.kill("SIGINT");
    see(await program.exited, 130);
    see(await machine.brood("run", "--timeout", "1s", "TASK"), 3);
    machine.write("go", "");
    await run("brood resume");
    await run("brood wait");
  },
);

let refusalsLeft = 2;
entry(
  "The provider is down",
  // The second refusal is for the resume to wait out.
  { script: () => (refusalsLeft-- > 0 ? httpError(529, "Overloaded") : "Done.") },
  async ({ see, run }, { brood, configure, model }) => {
    configure({ retry: { attempts: 1, baseDelay: "10ms", maxDelay: "10ms" } });
    see(await brood("run", "TASK"), 3);
    await run("brood resume");
    await run("brood wait");
    expect(model.requests).toHaveLength(3);
  },
);

let stallsLeft = 3;
entry(
  "The model stalls",
  // The answer is still slower than the first settings allow, even at the third try.
  { script: () => (stallsLeft-- > 0 ? fault("silent") : sleep(1500, "Done.")) },
  async ({ see, run, save }, { brood, configure }) => {
    configure({ timeouts: { modelSilence: "200ms" }, retry: { baseDelay: "10ms" } });
    see(await brood("run", "TASK"), 3);
    save(SETTINGS);
    await run("brood resume");
  },
);

entry("The supervisor died", { script: [hold("echo ran >> log"), "Done."] }, async ({ see, run }, machine) => {
  const program = machine.start("run", "TASK");
  await expect.poll(() => machine.exists("held")).toBe(true);
  program.kill("SIGKILL");
  await program.exited;
  see(await machine.brood("status"), 0);
  await run("brood resume");
  await run("brood wait");
  expect(machine.read("log")).toBe("ran\n");
});

entry(
  "A batch's tasks keep failing",
  { script: () => "Done.", files: { "package.json": JSON.stringify({ scripts: { test: "true" } }) } },
  async ({ see, run }, { brood, write }) => {
    write("tasks.txt", Array.from({ length: 11 }, (_, index) => `Task ${index}\n`).join(""));
    see(await brood("batch", "tasks.txt", "--concurrency", "1", "--verify", "npn test"), 3);
    expect(await run("brood show")).toContain("npn: command not found");
    expect((await run("brood resume")).match(/"status":"succeeded"/g)).toHaveLength(11);
  },
);

entry("The server does not know the model", {}, async ({ see, run }, { brood }) => {
  see(await brood("run", "--model", "anthropic/claude-sonet-5-6", "TASK"), 1);
  await run("brood resume");
});

entry("The context is too small", { test: needs("ollama") }, async ({ see, run, save }, { brood, configure, env }) => {
  env.OLLAMA_HOST = (await startOllama()).url;
  configure({ providers: { ollama: { contextWindow: 2048 } } });
  see(await brood("run", "--model", "ollama/tiny", "TASK"), 1);
  save(SETTINGS);
  expect(await run("brood resume")).toContain(ANSWER);
});

entry(
  "The check keeps failing",
  {
    script: { TASK: () => "Done.", "The fault is": MENDS },
    files: { ...SHOP, "package.json": JSON.stringify({ scripts: { test: "grep -q round src/money.js" } }) },
  },
  async ({ see, run }, { brood, read, model }) => {
    see(await brood("run", "--verify", "npm test --silent", "TASK"), 1);
    expect(model.requests).toHaveLength(1 + 3);
    await run("brood show");
    await run("brood resume");
    expect(read("src/money.js")).toBe(FIXED);
  },
);

entry(
  "An approval goes unanswered",
  { script: { TASK: [bash("touch made"), "I may not."], "Try that": [bash("touch made"), "Done."] } },
  async ({ see, run }, machine) => {
    machine.configure({ permissions: { ask: ["bash"] } });
    see(await machine.brood("run", "TASK"), 0);
    await run("brood resume");
    await expect.poll(async () => (await statusOf(machine)).requests).toHaveLength(1);
    expect(await run("brood status")).toContain(" r2 allow");
    expect(machine.exists("made")).toBe(false);
    await run("brood answer");
    await run("brood wait");
    expect(machine.exists("made")).toBe(true);
  },
);

entry("It is not merged", { script: MENDS }, async ({ see, run }, { brood, read }) => {
  see(await brood("run", "--worktree", "TASK"), 0);
  expect(await run("brood diff")).toContain("+  return Math.round");
  await run("brood merge");
  expect(read("src/money.js")).toBe(FIXED);
});

entry("A merge has a conflict", { script: MENDS }, async ({ see, run }, { brood, read, write }) => {
  await brood("run", "--worktree", "TASK");
  write("src/money.js", FIXED.replace("round", "ceil"));
  see(await brood("merge", "last"), 1);
  await run("brood merge");
  expect(read("src/money.js")).toMatch(/<<<<<<<.*ceil.*=======.*round.*>>>>>>>/s);
});

entry("It is missing at a resume", { script: [...MENDS, "Gone on."] }, async ({ see, run }, { brood, git, read }) => {
  await brood("run", "TASK");
  git("stash", "--quiet");
  see(await brood("resume", "--message", "Go on"), 2);
  await run("brood resume");
  expect(read("src/money.js")).toBe(FIXED);
});

entry("Spans do not arrive", {}, async ({ see, run }, { brood, env, journal }) => {
  const port = await freePort();
  see(await brood("run", "TASK", { env: { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${port}` } }), 0);
  const collector = await startCollector();
  Object.assign(env, collector.env);
  await run("brood doctor");
  await run("brood trace");
  expectTraceOf(await journal(), collector.spans);
});

entry("The pool cannot be reached", { test: poolTest }, async ({ see, run, start }, machine) => {
  const untilUp = (program) => Promise.all([/Next, in another/, /database: .*\n/].map(program.printed));
  const stop = (program) => program.kill("SIGINT") && program.exited;
  const first = machine.start("pool", "up");
  await untilUp(first);
  machine.configure(parse(first.output.stdout));
  await stop(first);
  see(await machine.brood("run", "--pool", "TASK"), 2);

  const second = start("brood pool up");
  await untilUp(second);
  await run("brood doctor");
  await run("brood run");
  expect(await statusOf(machine)).toMatchObject({ status: "queued" });
  await stop(second);
});

test("every entry of the page has a test", () => {
  expect(tested).toEqual([...entries.keys()]);
});
