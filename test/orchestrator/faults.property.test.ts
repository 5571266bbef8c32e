import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate as tick } from "node:timers/promises";
import * as fc from "fast-check";
import { beforeAll, expect, test, vi } from "vitest";
import { loadSettings } from "../../orchestrator/settings/load.ts";
import { Journal } from "../../orchestrator/store/journal.ts";
import { textOf } from "../../protocol/conversation.ts";
import { expectWhole, only } from "../support/journal.ts";
import { outside } from "./simulation/outside.ts";
import { scenario } from "./simulation/scenario.ts";
import { Simulation } from "./simulation/simulation.ts";

// The supervisor, the journal, the RPC and the worker's loop are real. Only what lies beyond them is not.
vi.mock("../../worker/models/ask.ts", () => import("./simulation/outside.ts"));
vi.mock("../../worker/tools/built-in.ts", () => import("./simulation/outside.ts"));

// A disk that is slower than the channels shows up whoever acts before a write is done.
const { append } = Journal.prototype;
vi.spyOn(Journal.prototype, "append").mockImplementation(async function (...args) {
  for (let turn = 0; turn < 3; turn++) await tick();
  return append.apply(this, args);
});

const SEARCH = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 60) };
const site = {};

beforeAll(async () => {
  const [began, folder] = [process.cwd(), mkdtempSync(join(tmpdir(), "brood-test-"))];
  const cwd = join(folder, "project");
  mkdirSync(join(cwd, ".brood"), { recursive: true });
  // A compaction cuts down a turn that is most of the context. Beside this, none is.
  writeFileSync(join(cwd, "AGENTS.md"), "Take care. ".repeat(2000));
  const given = {
    model: "simulated/model",
    providers: { simulated: { api: "openai-chat", baseUrl: "http://127.0.0.1/v1", contextWindow: 10_000_000 } },
    retry: { baseDelay: "1ms", maxDelay: "1ms" },
  };
  const settings = await loadSettings({ cwd, flags: { settings: given }, env: { HOME: folder } });
  Object.assign(site, { cwd, store: join(folder, "store"), settings });
  return () => {
    process.chdir(began);
    rmSync(folder, { recursive: true });
  };
});

test("whatever the tree, its waits and the faults, nothing hangs, is lost or happens twice", {
  timeout: 0,
}, async () => {
  const property = fc.asyncProperty(scenario, async (scenario) => {
    const simulation = new Simulation(site, scenario);
    await simulation.finish();
    expectSound(simulation.events);
    for (const hundredths of scenario.crashes) {
      const { commits } = simulation;
      await simulation.crashAfter(commits[Math.floor((commits.length * hundredths) / 100)]);
      await simulation.finish();
      expectSound(simulation.events);
    }
  });
  await fc.assert(property, SEARCH);
});

test("every prefix of a journal resumes to a finished run", async () => {
  const worker = [[{ kind: "effect" }, { kind: "look" }]];
  const delegate = (program, background) => ({ kind: "delegate", program, background });
  const simulation = new Simulation(site, {
    program: [
      [delegate([[delegate([], true)]], false), delegate(worker, true)],
      [
        { kind: "send", child: 0 },
        { kind: "abort", child: 1 },
      ],
      [{ kind: "wait" }, { kind: "effect" }],
    ],
    concurrency: 2,
    faults: ["server", "kill", "overflow", "steer"].map((kind) => ({ gap: 10, kind, victim: 0 })),
  });
  await simulation.finish();
  const whole = simulation.record();
  const seen = whole.events.map(({ type, action }) => action ?? type);
  expect(seen).toEqual(expect.arrayContaining(["retry", "restart", "agent.compacted", "agent.continued"]));

  for (const { seq } of whole.events) {
    await simulation.crashAfter(seq, whole);
    await simulation.finish();
    // No crash can part the events of one transaction, so only these prefixes owe every message exactly once.
    if (whole.commits.includes(seq)) expectSound(simulation.events);
    else expectWhole(simulation.events);
    expect(simulation.events.at(-1).status, `resumed after event ${seq}`).toBe("succeeded");
  }
});

test("no call of a reply begins if the reply could not be recorded", async () => {
  using cost = vi.spyOn(site.settings.models, "cost");
  cost.mockReturnValueOnce(null).mockImplementationOnce(() => {
    throw new Error("No price");
  });
  const program = [[{ kind: "effect" }], [{ kind: "effect" }]];
  const simulation = new Simulation(site, { program, concurrency: 1, faults: [] });
  await simulation.finish();
  const { events } = simulation;
  expect(only(events, "recovery")).toMatchObject([{ cause: "crash", message: "No price" }]);
  expect(only(events, "tool.ended").map(({ result }) => result)).toEqual(["did <effect 1 0 0>", "did <effect 1 1 0>"]);
  expect(outside.effects).toHaveLength(2);
});

/** The journal says what should have reached whom. The model and the tools say what did. */
function expectSound(events) {
  expectWhole(events);
  const crashes = only(events, "attempt.ended").flatMap(({ failure }) => failure?.message ?? []);
  expect(crashes.filter((message) => !["Killed", "Silent"].includes(message))).toEqual([]);
  expectPausesHeld(events);
  const effects = outside.effects.map(({ name }) => name);
  expect(effects, "side effects").toEqual([...new Set(effects)]);
  for (const { name, seq } of outside.effects) {
    const start = only(events, "tool.started").find(({ args }) => args.name === name);
    expect(start.seq, `${name} is in the journal before it happens`).toBeLessThanOrEqual(seq);
  }

  // A call that was interrupted before it began makes no child, and its model is told so.
  const numberOf = (task) => Number(task.split(".").at(-1));
  const unmade = only(events, "tool.ended", { tool: "delegate", status: "interrupted" })
    .filter(
      ({ toolCallId, replay }) =>
        !replay && only(events, "agent.created", { parentToolCallId: toolCallId }).length === 0,
    )
    .map(({ span }) => only(events, "tool.started", { span })[0]);
  for (const { agent, task, parent } of only(events, "agent.created")) {
    const elders = only(events, "agent.created", { parent }).findIndex((sibling) => sibling.agent === agent);
    const gaps = unmade.filter((call) => call.agent === parent && numberOf(call.args.task) < numberOf(task)).length;
    expect(numberOf(task), "one child for each call, in their order").toBe(elders + gaps + 1);
    const told = toldTo(agent, events);
    for (const [, name] of told.matchAll(/did (<.+?>)/g)) expect(effects).toContain(name);
    const queued = [...only(events, "message.queued", { agent }), ...only(events, "agent.interrupted", { agent })];
    const messages = queued.flatMap(({ text, asker, topic }) => (text && !asker && !topic ? text : []));
    expect(messages, `messages for ${agent}`).toEqual([...new Set(messages)]);
    expectToldOnce(agent, messages, events);
    for (const question of queued.filter(({ asker }) => asker)) expectAskedOnce(question, told, events);
    if (parent === null) continue;

    const ends = only(events, "agent.ended", { agent });
    const reportOf = ({ result, status }) =>
      result ?? `Agent ${agent} (general) ${status === "failed" ? "failed" : "was aborted"}`;
    expectToldOnce(parent, ends.map(reportOf), events);
    const parentsEnd = only(events, "agent.ended", { agent: parent }).at(-1);
    expect(ends.at(-1).seq, `${agent} ends before its parent`).toBeLessThan(parentsEnd.seq);
  }
}

/** A question that its asker has given up may not have arrived. One that has a reply has. */
function expectAskedOnce({ text, toolCallId, seq, agent }, told, events) {
  const [end] = only(events, "tool.ended", { toolCallId }).filter(({ replay }) => !replay);
  const times = only(events, "message.delivered", { agent, id: seq }).length;
  expect(told.split(text).length - 1).toBeLessThanOrEqual(times);
  expect(times).toBeOneOf(end?.status === "ok" || end?.result.includes("has not answered") ? [1] : [0, 1]);
  expect(only(events, "message.queued", { toolCallId })).toHaveLength(1);
}

/** Every pause here ends with that of all. */
function expectPausesHeld(events) {
  let paused = [];
  for (const { type, agent, seq } of events) {
    if (type === "paused") paused.push(agent ? `${agent}.` : "");
    if (type === "unpaused") paused = [];
    if (type === "model.started")
      expect(
        paused.filter((top) => `${agent}.`.startsWith(top)),
        `pauses at event ${seq}`,
      ).toEqual([]);
  }
}

/** An agent that was stopped may not have heard everything, but it too has heard nothing twice. */
function expectToldOnce(agent, texts, events) {
  const told = toldTo(agent, events).replaceAll(/Its last words:\n<reply \d+>/g, "");
  const heardAll = only(events, "agent.ended", { agent }).at(-1).status === "succeeded";
  for (const text of new Set(texts)) {
    const [times, due] = [told.split(text).length - 1, texts.filter((each) => each === text).length];
    expect(times, `times that ${agent} was told ${text}`)[heardAll ? "toBe" : "toBeLessThanOrEqual"](due);
  }
}

/** All that an agent's model was shown, once its replies have been found to follow one another with none lost. */
function toldTo(agent, events) {
  const texts = only(events, "model.ended", { agent, status: "ok" })
    .map(({ reply }) => textOf(reply))
    .filter((text) => outside.replies.has(text));
  const replies = texts.map((text) => outside.replies.get(text));
  expect(replies.map(({ previous }) => previous)).toEqual(texts.map((_, index) => texts[index - 1]));
  return replies.flatMap(({ told }) => told).join("\n");
}
