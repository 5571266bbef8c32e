import { join } from "node:path";
import { parseLines } from "../../support/journal.ts";
import { call } from "../../support/model.ts";
import { createWorld, ROOT } from "../../support/world.ts";

export const EXAMPLE = join(ROOT, "node_modules/acp-sdk-examples/dist/examples/agent.js");
const SCRIPTED = join(import.meta.dirname, "acp-agent.ts");

/** A world whose agent `external` plays `prompts`. A lead hands its task to it, and answers with what it is told. */
export async function acpWorld(
  prompts,
  { program = SCRIPTED, agent = {}, settings = {}, delegation = {}, ...script } = {},
) {
  const world = await createWorld(
    [call("delegate", { task: "Work", agent: "external", ...delegation }), ({ results }) => results[0]],
    {
      files: { "script.json": JSON.stringify({ ...script, prompts }) },
      settings: {
        runtimes: { other: { protocol: "acp", command: [process.execPath, program] } },
        agents: { external: { prompt: "You are the external.", runtime: "other", ...agent } },
        ...settings,
      },
    },
  );
  return { ...world, heard: (key) => parseLines(world.read("heard.jsonl")).flatMap((what) => what[key] ?? []) };
}

export const begin = (toolCallId, command) => ({
  sessionUpdate: "tool_call",
  toolCallId,
  title: "Run",
  kind: "execute",
  rawInput: command ? { command } : {},
});
export const update = (toolCallId, fields) => ({ sessionUpdate: "tool_call_update", toolCallId, ...fields });
export const end = (id, rawOutput = "fine") => update(id, { status: "completed", rawOutput });
export const say = (text, more) => ({ sessionUpdate: "agent_message_chunk", content: { type: "text", text }, ...more });
export const costs = (amount) => ({
  sessionUpdate: "usage_update",
  used: 500,
  size: 900,
  cost: { amount, currency: "USD" },
});
export const untilCancelled = { until: "cancelled" };
