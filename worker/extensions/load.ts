import * as openTelemetry from "@opentelemetry/api";
import { createJiti } from "jiti";
import * as typebox from "typebox";
import * as compile from "typebox/compile";
import * as value from "typebox/value";
import {
  defineTool,
  type ExtensionAPI,
  type Handler,
  type HookName,
  type ToolDefinition,
} from "../../protocol/extension.ts";
import { withinLimit } from "../calls/time-limit.ts";
import { builtInTools } from "../tools/built-in.ts";
import { FILTER_EVENTS, piApi, type ToolSwitches, UNRAISED_EVENTS } from "./pi/api.ts";
import { piModules } from "./pi/modules.ts";

const LOAD_MS = 30_000;
const TOOL_NAME = /^(?!mcp__)[\w-]{1,64}$/;
/** An extension's tool replaces any other built-in one of its name. */
const RESERVED = "read write edit bash grep find ls delegate agents ask tool_search codemode".split(" ");
const LIFECYCLE_EVENTS = ["session_start", "before_agent_start", "input"] as const;
export type LifecycleEvent = (typeof LIFECYCLE_EVENTS)[number];

/** What an extension may import without installing it. */
const virtualModules = {
  typebox,
  "typebox/value": value,
  "typebox/compile": compile,
  brood: { defineTool },
  "@opentelemetry/api": openTelemetry,
  ...piModules,
};

/** All that the extensions have registered. */
export interface Registry {
  tools: { file: string; tool: ToolDefinition }[];
  handlers: { [Name in HookName]: { file: string; handler: Handler<Name> }[] };
  lifecycle: Record<LifecycleEvent, { file: string; handler(event: object, context: object): unknown }[]>;
  switches: ToolSwitches;
}

/** Loads extensions one by one into one registry. `off` hears of each part that has no effect outside Pi. */
export function createLoader(off: (file: string, part: string) => void, cache?: string) {
  const registry: Registry = {
    tools: [],
    handlers: { tool_call: [], tool_result: [], context: [], before_compact: [], select_model: [] },
    lifecycle: { session_start: [], before_agent_start: [], input: [] },
    switches: {
      all: () =>
        [...builtInTools, ...registry.tools.map(({ tool }) => tool)].map(({ name, description }) => ({
          name,
          description,
        })),
      inactive: new Set(),
    },
  };
  const jiti = createJiti(import.meta.url, { virtualModules, fsCache: cache ?? false });
  const load = async (file: string) => {
    const setUp = await jiti.import(file, { default: true });
    if (typeof setUp !== "function") throw new Error("The default export is not a function.");
    await setUp(apiFor(file, registry, (part) => off(file, part)));
  };
  return { registry, load: (file: string) => withinLimit(LOAD_MS, () => load(file)) };
}

function apiFor(
  file: string,
  { tools, handlers, lifecycle, switches }: Registry,
  off: (part: string) => void,
): ExtensionAPI {
  const lists: Record<string, object[]> = { ...handlers, ...lifecycle };
  return {
    ...piApi(switches, off),
    registerTool(tool) {
      checkTool(tool, [...RESERVED, ...tools.map(({ tool }) => tool.name)]);
      tools.push({ file, tool });
      if ("renderCall" in tool || "renderResult" in tool) off("its drawing");
    },
    on(event, handler) {
      if (typeof handler !== "function") throw new Error(`The handler of ${event} is not a function.`);
      if (FILTER_EVENTS.includes(event))
        throw new Error(
          `Brood has no hook "${event}", which may be there to keep something from the model. Use "context".`,
        );
      const list = Object.hasOwn(lists, event) ? lists[event] : undefined;
      const entry = { file, handler };
      if (list) list.push(entry);
      else if (UNRAISED_EVENTS.includes(event)) off(`the event ${event}`);
      else throw new Error(`There is no hook "${event}". The hooks are: ${Object.keys(lists).join(", ")}.`);
      return () => void (list?.includes(entry) && list.splice(list.indexOf(entry), 1));
    },
  };
}

/** Nothing has checked an extension's types. */
function checkTool(tool: Partial<ToolDefinition> | undefined, taken: string[]): void {
  const { name, description, parameters, execute } = tool ?? {};
  if (typeof name !== "string" || !TOOL_NAME.test(name))
    throw new Error("registerTool takes one object, with a name of up to 64 letters, digits, _ or - (not mcp__…).");
  if (taken.includes(name)) throw new Error(`There is already a tool "${name}". Give this one another name.`);
  if (typeof description !== "string") throw new Error(`The tool ${name} has no description.`);
  if (!isObjectSchema(parameters)) throw new Error(`The parameters of ${name} must be a Type.Object({ … }).`);
  if (typeof execute !== "function") throw new Error(`The tool ${name} has no execute function.`);
}

function isObjectSchema(schema: unknown): boolean {
  // A Zod schema has a `type` too, but is no plain data.
  if (typeof schema !== "object" || schema === null || "safeParse" in schema) return false;
  return ("type" in schema && schema.type === "object") || ["anyOf", "oneOf", "allOf"].some((key) => key in schema);
}
