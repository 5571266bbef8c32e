import { describe, expect, test } from "vitest";
import { expectTraceOf, startCollector } from "../support/collector.ts";
import { expectWhole, only } from "../support/journal.ts";
import { call } from "../support/model.ts";
import { createWorld } from "../support/world.ts";
import { install, runProgram } from "./install.ts";

const slow = call("bash", { command: "sleep 600" });
const ask = (question) => call("ask", { question });
const echo = ({ results }) => results.join(" | ");

async function worldOf(script, options) {
  const world = await createWorld(script, options);
  install(world, "@opentelemetry");
  return world;
}

test("the package exports these values and no others", async () => {
  const { printed } = await runProgram(await worldOf(), `print(Object.keys(await import("brood")));`);
  expect(printed).toEqual(["defineTool", "list", "open", "resume", "start"]);
});

describe("a run", () => {
  test("gives the journal's events to every reader, during it and after it", async () => {
    const world = await worldOf({ Lead: [call("delegate", { task: "Look" }), echo], Look: ["seen"] });
    const { printed, stderr } = await runProgram(
      world,
      `const run = await start({ task: "Lead" });
       const live = await Promise.all([Array.fromAsync(run.events()), Array.fromAsync(run.events())]);
       const outcome = await run.outcome;
       const opened = await open(run.id.slice(0, 6));
       const later = [await Array.fromAsync(run.events()), await Array.fromAsync(opened.events())];
       print({ readings: [...live, ...later], outcomes: [outcome, await opened.outcome] });`,
    );
    const journal = await world.journal();
    expectWhole(journal);
    expect(printed).toEqual({ readings: Array(4).fill(journal), outcomes: Array(2).fill(journal.at(-1)) });
    expect(journal.at(-1).result).toContain("seen");
    expect(stderr).toBe("");
  });

  test("takes each control, from its own program or through open", async () => {
    const world = await worldOf({ "": [slow, ({ messages }) => messages.at(-1).text] });
    const { printed } = await runProgram(
      world,
      `const [first, second] = await Promise.all([start({ task: "One" }), start({ task: "Two" })]);
       await Promise.all([until(first, "tool.started"), until(second, "tool.started")]);
       await first.steer("1", "Change course");
       await first.restart("1");
       const opened = await open(second.id);
       const refusals = await Promise.all([opened.abort(1), opened.steer("7", "Hello")].map((p) => p.catch(String)));
       await opened.compact("1", "Keep little");
       await opened.abort("1");
       print({ refusals, first: await first.outcome, second: await opened.outcome });`,
    );
    expect(printed.first).toMatchObject({ status: "succeeded", result: expect.stringContaining("Change course") });
    expect(printed.second).toMatchObject({ status: "aborted", cause: "user" });
    expect(only(await world.journal(printed.second.run), "recovery")).toMatchObject([{ instructions: "Keep little" }]);
    expect(printed.refusals).toEqual([
      expect.stringMatching(/UsageError.*strings/),
      expect.stringMatching(/UsageError.*no agent "7"/),
    ]);
  });

  test("is paused, interrupted and unpaused", async () => {
    const world = await worldOf({ "": [slow, ({ messages }) => messages.at(-1).text] });
    const { printed } = await runProgram(
      world,
      `const run = await start({ task: "Go" });
       await until(run, "tool.started");
       const refusal = await run.unpause().catch(String);
       await run.pause("1");
       await run.interrupt("1", "Skip that");
       await until(run, "tool.ended");
       await (await open(run.id)).unpause();
       print({ refusal, outcome: await run.outcome });`,
    );
    expect(printed).toMatchObject({
      refusal: expect.stringMatching(/UsageError.*No agent .* is paused/),
      outcome: { result: expect.stringContaining("Skip that") },
    });
    const events = await world.journal();
    expect(only(events, "model.started").at(-1).seq).toBeGreaterThan(only(events, "unpaused")[0].seq);
  });

  test("is aborted by its signal, and not begun under one that has aborted", async () => {
    const world = await worldOf([slow]);
    const { printed } = await runProgram(
      world,
      `const stop = new AbortController();
       const run = await start({ task: "Wait", signal: stop.signal });
       await until(run, "tool.started");
       stop.abort(new Error("enough"));
       print([(await run.outcome).status, await start({ task: "More", signal: stop.signal }).catch(String)]);`,
    );
    expect(printed).toEqual(["aborted", "Error: enough"]);
    expect(JSON.parse((await world.brood("ls", "--json")).stdout)).toHaveLength(1);
  });

  test("whose supervisor died is suspended to open, and resume takes it through to a new end", async () => {
    const world = await worldOf([slow, "recovered"]);
    const first = world.start("run", "--json", "Wait");
    await first.event("tool.started");
    first.kill("SIGKILL");
    await first.exited;
    const { printed } = await runProgram(
      world,
      `const dead = await (await open("last")).outcome;
       const run = await resume(dead.run);
       print({ dead, events: await Array.fromAsync(run.events()), outcome: await run.outcome });`,
    );
    expect(printed.dead).toMatchObject({ type: "run.ended", status: "suspended", cause: "crash" });
    expect(printed.events).toEqual(await world.journal());
    expect(printed.outcome).toEqual({ ...printed.events.at(-1), status: "succeeded", result: "recovered" });
  });

  test("ends at its own outcome when a message has since continued it", async () => {
    const world = await worldOf(["first", "second"]);
    const { printed } = await runProgram(
      world,
      `const run = await start({ task: "Begin" });
       await run.outcome;
       const again = await resume(run.id, { message: "Go on" });
       await again.outcome;
       print(await Promise.all([run, again].map(async (each) => (await Array.fromAsync(each.events())).at(-1).result)));`,
    );
    expect(printed).toEqual(["first", "second"]);
  });

  test("is refused, with nothing stored, for a wrong option or setting", async () => {
    const world = await worldOf();
    const { printed } = await runProgram(
      world,
      `const calls = [
         start("Go"), start({}), start({ task: " " }), start({ task: "Go", readonly: true }), start({ task: 1 }),
         start({ task: "Go", cwd: "nowhere" }), start({ task: "Go", agent: "nobody" }),
         start({ task: "Go", settings: { limits: { turn: 1 } } }), resume("f00"), open(),
       ];
       print(await Promise.all(calls.map((call) => call.catch(String))));`,
    );
    const faults = ["an object", 'a "task"', "empty", '"readonly"', "string", "nowhere", "nobody", "turn", "f00", "id"];
    expect(printed).toEqual(faults.map((fault) => expect.stringMatching(`^UsageError: .*${fault}`)));
    expect(JSON.parse((await world.brood("ls", "--json")).stdout)).toEqual([]);
  });
});

describe("a handler for requests", () => {
  const settings = { permissions: { ask: ["bash(echo *)"] } };
  const say = (word) => call("bash", { command: `echo ${word}` });

  test("answers them, and one that fails refuses them with a warning", async () => {
    const calls = [ask("Port?"), say("wanted"), ask("throws"), say("throws"), say("invalid"), ask("Later?")];
    const world = await worldOf([calls, echo], { settings });
    const { printed, stderr } = await runProgram(
      world,
      `const run = await start({ task: "Go", onRequest: async ({ kind, text, request }) => {
         if (text.includes("throws")) throw new Error("no terminal");
         if (text.includes("invalid")) return true;
         if (text === "Later?") return void setImmediate(() => run.answer(request, "Yes, later"));
         return kind === "approval" ? "allow" : "8443";
       } });
       print((await run.outcome).result.split(" | "));`,
    );
    const results = [/8443/, /^wanted/, /Nobody could answer/, /denied/, /denied/, /Yes, later/];
    expect(printed).toEqual(results.map((result) => expect.stringMatching(result)));
    expect(stderr.match(/BroodWarning: onRequest failed/g)).toHaveLength(3);
  });

  test("gets the rules that ask, and lifts them with `always`", async () => {
    const world = await worldOf([say("first"), say("second"), echo], { settings });
    const { printed } = await runProgram(
      world,
      `const asked = [];
       const run = await start({ task: "Go", onRequest: ({ rules }) => (asked.push(rules), "always") });
       print({ result: (await run.outcome).result, asked });`,
    );
    expect(printed).toEqual({ result: expect.stringMatching(/^second/), asked: [settings.permissions.ask] });
  });

  test("is told when a suspension ends the need, and gets only what is still open after a resume", async () => {
    const world = await worldOf([ask("Settled?"), ask("Open?"), echo]);
    const { printed } = await runProgram(
      world,
      `const heard = [];
       const run = await start({ task: "Go", onRequest({ text, signal }) {
         if (text === "Settled?") return "Yes";
         signal.addEventListener("abort", () => heard.push("no longer needed"));
         run.suspend();
         return new Promise(() => {});
       } });
       heard.push((await run.outcome).status);
       const again = await resume(run.id, { onRequest: ({ text }) => (heard.push(text), "Now closed") });
       print([(await again.outcome).result, ...heard]);`,
    );
    expect(printed).toEqual([expect.stringContaining("Now closed"), "no longer needed", "suspended", "Open?"]);
  });

  test("is what makes a request wait: without one it is refused at once", async () => {
    const world = await worldOf([say("unseen"), "done"], { settings });
    await runProgram(world, `await start({ task: "Go" });`);
    expect(only(await world.journal(), "tool.ended")).toMatchObject([{ status: "error" }]);
  });
});

describe("the program", () => {
  test("loads next to nothing by the import, and neither Ink nor the OpenTelemetry SDK by a run", async () => {
    const world = await worldOf(["done"]);
    world.write(
      "loads.mjs",
      `import { readFileSync } from "node:fs";
       import { registerHooks } from "node:module";
       let code = "";
       registerHooks({ load(url, context, next) {
         if (url.startsWith("file:")) code += readFileSync(new URL(url), "utf8");
         return next(url, context);
       } });
       const { start } = await import("brood");
       const imported = code.length;
       await (await start({ task: "Go" })).outcome;
       console.log(JSON.stringify([imported, code.match(/startSupervisor|NodeSDK|react\\.transitional/g)]));`,
    );
    const [imported, marks] = JSON.parse((await world.spawn([process.execPath, "loads.mjs"]).exited).stdout);
    expect(imported).toBeLessThan(10_000);
    expect(new Set(marks)).toEqual(new Set(["startSupervisor"]));
  });

  test("is left with no handler, file or listener, even by readers that it abandons", async () => {
    const world = await worldOf([call("ls"), "done"]);
    const { printed } = await runProgram(
      world,
      `import { getEventListeners } from "node:events";
       import { readdirSync } from "node:fs";
       const { signal } = new AbortController();
       async function use() {
         const run = await start({ task: "Go", signal, onRequest() {} });
         await run.events()[Symbol.asyncIterator]().next();
         await (await open(run.id)).events()[Symbol.asyncIterator]().next();
         await run.outcome;
         await run.events()[Symbol.asyncIterator]().next();
         await new Promise(setImmediate);
       }
       const names = process.eventNames();
       await use(); // Node opens a few descriptors of its own for the first child.
       const files = readdirSync("/proc/self/fd").length;
       await Promise.all([use(), use(), use()]);
       print({
         files: readdirSync("/proc/self/fd").length - files,
         handlers: process.eventNames().filter((name) => !names.includes(name)),
         listeners: getEventListeners(signal, "abort").length,
       });`,
    );
    expect(printed).toEqual({ files: 0, handlers: [], listeners: 0 });
  });

  test("is not kept alive by a live run that it has only opened", async () => {
    const world = await worldOf([slow]);
    const live = world.start("run", "--json", "Wait");
    await live.event("tool.started");
    world.write("steer.mjs", `import { open } from "brood"; await (await open("last")).steer("1", "Hello");`);
    expect(await world.spawn([process.execPath, "steer.mjs"]).exited).toMatchObject({ status: 0, stderr: "" });
    await live.event("message.queued", { text: "Hello" });
  });

  test.each([
    ["this version", "context.setGlobalContextManager(manager)"],
    ["an older version", 'globalThis[Symbol.for("opentelemetry.js.api.1")] = { version: "1.4.1", context: manager }'],
  ])("has the run under its active span, sent by the outcome, with %s of the API", async (_, register) => {
    const collector = await startCollector();
    const world = await worldOf([call("ls"), "done"], { env: collector.env });
    const span = { traceId: "ab".repeat(16), spanId: "cd".repeat(8), traceFlags: 1 };
    await runProgram(
      world,
      `import { context, trace } from "@opentelemetry/api";
       import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
       const manager = new AsyncLocalStorageContextManager().enable();
       ${register};
       const active = trace.setSpanContext(context.active(), ${JSON.stringify(span)});
       await (await manager.with(active, () => start({ task: "Go" }))).outcome;
       process.exit();`,
    );
    expectTraceOf(await world.journal(), collector.spans);
    expect(collector.named("invoke_workflow")).toMatchObject([{ traceId: span.traceId, parentSpanId: span.spanId }]);
  });

  test("is warned of settings that were left out", async () => {
    const world = await worldOf(["done"], { files: { ".brood/config.yaml": "worktreeSetup: npm ci" } });
    const { stderr } = await runProgram(world, `await start({ task: "Go" });`);
    expect(stderr).toMatch(/BroodWarning: .*brood trust/s);
  });
});

test("a program's other work goes on while it reads stored events", async () => {
  const { printed } = await runProgram(
    await worldOf(["done"]),
    `const run = await start({ task: "Go" });
     await run.outcome;
     let hadTurn = false;
     setImmediate(() => (hadTurn = true));
     await run.events()[Symbol.asyncIterator]().next();
     print(hadTurn);`,
  );
  expect(printed).toBe(true);
});

test("a run that cannot open its control socket leaves nothing in the store", async () => {
  const world = await worldOf();
  const { printed } = await runProgram(
    world,
    `const { Server } = await import("node:net");
     Server.prototype.listen = () => { throw new Error("No sockets here"); };
     print(await start({ task: "Go" }).catch(({ message }) => message));`,
  );
  expect(printed).toBe("No sockets here");
  expect(JSON.parse((await world.brood("ls", "--json")).stdout)).toEqual([]);
});
