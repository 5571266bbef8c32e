import { expect, test } from "vitest";
import { codemode } from "../../worker/codemode.ts";
import { only } from "../support/journal.ts";
import { call } from "../support/model.ts";
import { createWorld } from "../support/world.ts";
import { extended, PNG } from "./extensions/extended.ts";

const script = (code) => call("codemode", { code });
const agents = {
  scripter: { description: "Scripts", prompt: "Work.", tools: ["codemode", "bash", "read", "delegate"] },
};

function runAlone(code, callTool = async (_name, args) => ({ text: JSON.stringify(args) })) {
  const tool = codemode([], () => [{ name: "echo", description: "Echoes", parameters: { type: "object" } }]);
  return tool.execute({ code }, { signal: new AbortController().signal, callTool });
}

test.for([
  ['console.log("first"); return { a: await tools.echo() }', 'first\n{"a":"{}"}', undefined],
  ["return [typeof process, typeof fetch, typeof require]", '["undefined","undefined","undefined"]', undefined],
  ["", "returned nothing", undefined],
  ['console.log("so far"); throw new RangeError("no")', "so far\nRangeError: no", true],
  ["return (", "SyntaxError", true],
  ["await tools.missing({})", "missing", true],
  ['await tools.echo("text")', "must be one object", true],
  ["await new Promise(() => {})", "", true],
  ["const all = []; for (;;) all.push(new Uint8Array(1e7))", "out of memory", true],
  ["for (;;) await tools.echo({}).catch(() => {})", "at most 1000 calls", true],
])("the script %j gives %j", async ([code, text, isError]) => {
  const result = await runAlone(code);
  expect([result.text, result.isError]).toEqual([expect.stringContaining(text), isError]);
});

test("a script can pass a tool's image on", async () => {
  const images = [{ mimeType: "image/png", data: PNG }];
  const result = await runAlone("image((await tools.echo()).images[0])", async () => ({ text: "", images }));
  expect(result.images).toEqual(images);
});

test("no more than 32 calls are open at once", async () => {
  let [open, most] = [0, 0];
  const full = Promise.withResolvers();
  const { text } = await runAlone(
    "return (await Promise.all(Array(100).fill({}).map(tools.echo))).length",
    async () => {
      most = Math.max(most, ++open);
      if (open === 32) setImmediate(full.resolve);
      await full.promise;
      open--;
      return { text: "" };
    },
  );
  expect([text, most]).toEqual(["100", 32]);
});

test("inner calls pass the rules, the hooks and the agent's list, and are recorded under the script", async () => {
  const code = `const failure = (error) => error.message;
    return [
      await tools.bash({ command: "mkdir denied" }).catch(failure),
      await tools.bash({ command: "touch blocked" }).catch(failure),
      (await tools.big({})).length,
      ALL_TOOLS.map(({ name }) => name).join(),
    ]`;
  const world = await extended(
    [script(code), "done"],
    `tool("big", () => text("x".repeat(100000)));
    brood.on("tool_call", ({ input, parentToolCallId }) => ({ block: input.command === "touch blocked", reason: parentToolCallId }));`,
    { settings: { permissions: { deny: ["bash(mkdir*)"] } } },
  );
  const { events } = await world.run("Go", "--tools", "codemode,bash,big");
  const [outer, ...inner] = only(events, "tool.started");
  expect(JSON.parse(world.model.requests[1].results[0])).toEqual([
    expect.stringContaining("is denied"),
    expect.stringContaining(outer.toolCallId),
    100000,
    "bash,jobs,big",
  ]);
  expect(inner).toMatchObject(Array(3).fill({ parentSpan: outer.span, parentToolCallId: outer.toolCallId }));
});

test("a call that a script forgets is stopped, and ends before the script does", async () => {
  const code = `tools.bash({ command: "touch begun; sleep 600" });
    await tools.bash({ command: "until [ -e begun ]; do sleep 0.05; done" })`;
  const world = await createWorld([script(code), "done"], { settings: { agents } });
  const { events } = await world.run("Go", "--agent", "scripter");
  const ends = only(events, "tool.ended").map(({ tool, status }) => `${tool} ${status}`);
  expect(ends).toEqual(["bash ok", "bash error", "codemode ok"]);
});

test("a script that never yields times out, and its worker lives on", async () => {
  const world = await createWorld([script("for (;;);"), "done"], { settings: { agents, timeouts: { tool: "2s" } } });
  const { events } = await world.run("Go", "--agent", "scripter");
  expect([world.model.requests[1].results, only(events, "recovery")]).toEqual([["This call timed out after 2s"], []]);
});

test("a script that waits for a child holds no slot", async () => {
  const world = await createWorld(
    { Go: [script('return await tools.delegate({ task: "Help" })'), "done"], Help: ["at last"] },
    { settings: { agents, limits: { concurrency: 1 } } },
  );
  await world.run("Go", "--agent", "scripter");
  expect(world.model.requests.at(-1).results).toEqual([expect.stringContaining("at last")]);
});

test("a script's calls that wait for agents hold no slot", async () => {
  const echoed = Promise.withResolvers();
  const tools = ["delegate", "echo"].map((name) => ({ name, description: name, parameters: { type: "object" } }));
  const callTool = async (name) => {
    if (name === "echo") echoed.resolve();
    return echoed.promise.then(() => ({ text: "" }));
  };
  const code = "return (await Promise.all([...Array(40).fill({}).map(tools.delegate), tools.echo()])).length";
  const { text } = await codemode([], () => tools).execute(
    { code },
    { signal: new AbortController().signal, callTool },
  );
  expect(text).toBe("41");
});
