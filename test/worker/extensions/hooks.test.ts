import { expect, test } from "vitest";
import { planCompaction } from "../../../worker/compaction.ts";
import { hooksOf } from "../../../worker/extensions/hooks.ts";

const NONE = { tool_call: [], tool_result: [], context: [], before_compact: [], select_model: [] };
const call = { toolName: "read", toolCallId: "c", input: {} };
const conversation = [
  { role: "user", from: "task", text: "Go" },
  {
    role: "assistant",
    model: "m",
    parts: [{ type: "call", id: "c", name: "read", args: {} }],
    results: { c: { text: "patient-4711" } },
  },
];

function hooked(name, handler) {
  const warnings = [];
  const handlers = { ...NONE, [name]: [{ file: "guard.ts", handler }] };
  const setting = {
    isPis: () => true,
    limitMs: 50,
    warn: (message) => warnings.push(message),
    broken: new AbortController().signal,
  };
  return { ...hooksOf({ handlers, switches: { inactive: new Set() } }, setting), warnings };
}

test.for([
  ["throws", () => JSON.parse("patient-4711")],
  ["hangs", () => new Promise(() => {})],
  ["returns a list", () => []],
  ["returns true", () => true],
  ["returns a key that has no effect", () => ({ input: { path: "other" } })],
])("a hook that %s blocks what it guards", async ([, handler]) => {
  await expect(hooked("tool_call", handler).beforeCall(call)).rejects.toThrow(/blocked.*guard.ts/);
  for (const name of ["context", "select_model"])
    await expect(hooked(name, handler).beforeRequest(conversation, "m", 1)).rejects.toThrow(`${name} hook of guard.ts`);
  await expect(hooked("before_compact", handler).beforeCompaction(conversation, {})).rejects.toThrow("guard.ts");
  const { afterCall, warnings } = hooked("tool_result", handler);
  expect((await afterCall(call, { text: "patient-4711" })).text).toContain("withheld");
  expect(warnings).toEqual([expect.not.stringMatching(/patient|4711/)]);
});

test("a handler that gives false has nothing to say", async () => {
  const { beforeCall } = hooked("tool_call", ({ toolName }) => toolName === "bash" && { block: true });
  await expect(beforeCall(call)).resolves.not.toThrow();
  await expect(beforeCall({ ...call, toolName: "bash" })).rejects.toThrow("blocked");
});

test("a guard of Pi's knows an MCP tool by Pi's name", async () => {
  const { beforeCall } = hooked("tool_call", ({ toolName }) => ({ block: toolName === "mcp__my_db__drop_all" }));
  await expect(beforeCall({ ...call, toolName: "mcp__my-db__drop-all" })).rejects.toThrow("blocked");
});

test("a handler may hand back its event", async () => {
  const { afterCall } = hooked("tool_result", (event) => ({ ...event, isError: true }));
  expect(await afterCall(call, { text: "kept" })).toMatchObject({ text: "kept", isError: true });
});

test("a summary is made of what the context hook lets through", async () => {
  const hooks = hooked("context", ({ messages }) => ({ messages: messages.slice(0, 2) }));
  const { summary } = await planCompaction(
    { conversation, fixed: 0 },
    { ceiling: 10_000, failures: 3, withoutModel: true },
    hooks,
  );
  expect(summary).toMatch(/\[call\] read {}\n\[Left out.\]$/);
});
