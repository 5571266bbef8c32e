// A simulation of what Brood and Pi pay for one piece of work, against a server that bills as Anthropic's cache does:
// node scripts/bundle.ts && node test/bench/cache.ts [--speed N] [--child-files N] [--alone]
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { answerOf } from "../../library/scripted-model/script.ts";
import { call, cutOff, startModel, usage } from "../support/model.ts";
import { startProgram } from "../support/program.ts";
import { prefixesOf, promptCache } from "../support/prompt-cache.ts";
import { brood, installPeers, piExample, piSubagents, put } from "./systems.ts";

const options = {
  speed: { type: "string", default: "10" },
  "child-files": { type: "string", default: "1" },
  alone: { type: "boolean" },
};
const { speed, "child-files": childFiles, alone } = parseArgs({ options }).values;

/** Claude Sonnet 5.5's, in USD a million tokens. */
const PRICE = { input: 2, cachedInput: 0.1, cacheWrite: 2.5, output: 10 };
const LONG_WRITE_PRICE = 4;
const TTL_MS = (5 * 60_000) / speed;
const WAIT_MS = (12 * 60_000) / speed;
const FIRST_BYTE_MS = 3000 / speed;
const CHILDREN = 8;
const FILE_TOKENS = 10_000;
const LEAD_FILES = 10;
const INSTRUCTION_TOKENS = 2000;
const MAX_OVER_FLOOR = 1.2;

const range = (count) => Array.from({ length: count }, (_, index) => index);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
/** In lines of 50 tokens. */
const textOf = (name, tokens) =>
  range(tokens / 50)
    .map((line) => `${`Line ${line} of ${name}.`.padEnd(198, " Some words of it.")}\n`)
    .join("");
const filesOf = (reader, count) => range(count).map((index) => `${reader}-${index}.txt`);
const reads = (files) => files.map((path) => call("read", { path }));
const children = range(CHILDREN).map((index) => `CHILD-${index}`);

if (!alone) installPeers();
console.log(`A simulation, at ${speed} times the speed. Children read ${childFiles * FILE_TOKENS} tokens each.`);
const results = new Map();
for (const system of alone ? [brood] : [brood, piExample, piSubagents]) results.set(system, await measure(system));
console.table(Object.fromEntries([...results].map(([{ name }, figures]) => [name, rowOf(figures)])));

const { cost, floor } = results.get(brood);
judge(`Brood ÷ its floor: ${(cost / floor).toFixed(3)}, at most ${MAX_OVER_FLOOR}`, cost / floor <= MAX_OVER_FLOOR);
for (const [peer, theirs] of results)
  if (peer !== brood) judge(`Brood ÷ ${peer.name}: ${(cost / theirs.cost).toFixed(3)}, below 1`, cost < theirs.cost);

function judge(line, isMet) {
  console.log(`${line}: ${isMet ? "met" : "MISSED"}`);
  if (!isMet) process.exitCode = 1;
}

function rowOf({ cost, floor, requests }) {
  const total = (name) => sum(requests.map((request) => request[name]));
  const refreshes = (isLead) => requests.filter((each) => each.isRefresh && !each.child === isLead).length;
  return {
    USD: Number(cost.toFixed(4)),
    floor: Number(floor.toFixed(4)),
    "÷ floor": Number((cost / floor).toFixed(2)),
    "lead's tokens": requests.at(-1).input,
    written: total("cacheWrite"),
    read: total("cachedInput"),
    "lead's refreshes": refreshes(true),
    "children's": refreshes(false),
  };
}

/** The lead reads its files and delegates. Each child reads its own, runs a command for 12 minutes, and answers. */
function replyTo({ turn, messages, results }, child, system) {
  if (turn === 1)
    assert.ok(
      results.every((text) => text.includes(`Line ${FILE_TOKENS / 50 - 1} of`)),
      "a read was cut",
    );
  if (child) {
    const command = `sleep ${WAIT_MS / 1000}; echo slept`;
    if (turn === 2) assert.match(results[0], /slept/);
    return [reads(filesOf(child, childFiles)), call("bash", { command }), `${child}-ANSWERED`][turn];
  }
  if (turn === 0) return reads(filesOf("lead", LEAD_FILES));
  if (turn === 1) return system.handOff(children.map((name) => `${name}: do your part`));
  const answers = new Set(messages.flatMap(({ text }) => text.match(/CHILD-\d+-ANSWERED/g) ?? []));
  return answers.size === CHILDREN ? "FINISHED" : "Some children did not answer.";
}

async function measure(system) {
  const folder = mkdtempSync(join(tmpdir(), "brood-bench-"));
  const [home, cwd] = ["home", "project"].map((name) => join(folder, name));
  put(join(cwd, "AGENTS.md"), textOf("the instructions", INSTRUCTION_TOKENS));
  for (const file of [...filesOf("lead", LEAD_FILES), ...children.flatMap((child) => filesOf(child, childFiles))])
    put(join(cwd, file), textOf(file, FILE_TOKENS));

  const receive = promptCache(TTL_MS);
  const requests = [];
  await using model = await startModel(
    async (request) => {
      const { body, messages } = request;
      const at = performance.now();
      const { begin, ...counts } = receive(body, at);
      const task = messages.find(({ role, text }) => role === "user" && /LEAD|CHILD/.test(text));
      const child = /CHILD-\d+/.exec(task.text)?.[0];
      const isRefresh = body.max_tokens === 1;
      const reply = isRefresh ? [] : [replyTo(request, child, system)].flat();
      const output = isRefresh ? 1 : answerOf(reply, request).usage.output;
      requests.push({ ...counts, output, at, child, isRefresh, prefixes: prefixesOf(body) });
      await sleep(FIRST_BYTE_MS);
      begin();
      return [...reply, usage({ ...counts, output }), isRefresh ? cutOff : {}];
    },
    { api: "anthropic" },
  );
  setUp(system, home, model.settings);
  const env = { PATH: process.env.PATH, HOME: home, TMPDIR: folder, PI_OFFLINE: "1", PI_TELEMETRY: "0" };
  const program = startProgram([process.execPath, ...system.command("LEAD: delegate")], { cwd, env });
  const limit = setTimeout(() => process.kill(-program.pid, "SIGKILL"), 3 * WAIT_MS + 60_000);
  const { status, stdout, stderr } = await program.exited;
  clearTimeout(limit);
  rmSync(folder, { recursive: true, force: true });
  assert.deepEqual(
    [status, stdout.trim(), model.refusals],
    [0, "FINISHED", []],
    `${system.name}: ${stderr.slice(-2000)}`,
  );
  const isLate = requests.some(({ isRefresh, cacheWrite }) => isRefresh && cacheWrite > 0);
  assert.ok(!isLate, `A refresh of ${system.name} missed, so the figures would be unfair. Try a lower --speed.`);
  return { requests, cost: sum(requests.map(costOf)), floor: floorOf(requests.filter(({ isRefresh }) => !isRefresh)) };
}

function setUp(system, home, settings) {
  const scripted = { ...settings.providers.scripted, price: PRICE, cacheTtl: `${TTL_MS}ms` };
  system.setUp(home, { ...settings, providers: { scripted } });
  if (system === brood) return;
  const file = join(home, ".pi/agent/models.json");
  const { providers } = JSON.parse(readFileSync(file, "utf8"));
  providers.scripted.api = "anthropic-messages";
  // Pi refreshes at 90% of the life, but ten seconds before its end at the latest. Those ten are not to be scaled up.
  const lifeMs = Math.max(TTL_MS, 0.9 * TTL_MS + 10_000);
  Object.assign(providers.scripted.models[0], {
    cost: { input: PRICE.input, cacheRead: PRICE.cachedInput, cacheWrite: PRICE.cacheWrite, output: PRICE.output },
    promptCache: { short: lifeMs / 1000 },
  });
  put(file, JSON.stringify({ providers }));
}

function costOf({ input, cachedInput, cacheWrite, longWrite, output }) {
  const written = (cacheWrite - longWrite) * PRICE.cacheWrite + longWrite * LONG_WRITE_PRICE;
  const fresh = (input - cachedInput - cacheWrite) * PRICE.input;
  return (fresh + written + cachedInput * PRICE.cachedInput + output * PRICE.output) / 1e6;
}

/** Each block of these requests is written once, and read by every later one that has it and as seldom as keeps it warm. */
function floorOf(requests) {
  const usedAt = new Map();
  const costs = requests.flatMap(({ prefixes, at, output }) => [
    output * PRICE.output,
    ...prefixes.map(({ key, tokens }) => {
      const before = usedAt.get(key);
      usedAt.set(key, at);
      return tokens * (before === undefined ? PRICE.cacheWrite : PRICE.cachedInput * Math.ceil((at - before) / TTL_MS));
    }),
  ]);
  return sum(costs) / 1e6;
}
