import * as openTelemetry from "@opentelemetry/api";
import { createJiti } from "jiti";
import * as typebox from "typebox";
import {
  defineTool,
  type ExtensionAPI,
  type Handler,
  type HookName,
  type ToolDefinition,
} from "../../protocol/extension.ts";
import { withinLimit } from "../calls/time-limit.ts";
import { builtInTools } from "../tools/built-in.ts";

const LOAD_MS = 30_000;
const TOOL_NAME = /^(?!mcp__)[\w-]{1,64}$/;
const RESERVED = [...builtInTools.map(({ name }) => name), "delegate", "agents", "ask", "tool_search", "codemode"];

/** What an extension may import without installing it. */
const virtualModules = {
  typebox,
  brood: { defineTool },
  "@opentelemetry/api": openTelemetry,
  "@earendil-works/pi-ai": { Type: typebox.Type },
  "@earendil-works/pi-coding-agent": { defineTool },
};

/** All that the extensions have registered. */
export interface Registry {
  tools: ToolDefinition[];
  handlers: { [Name in HookName]: { file: string; handler: Handler<Name> }[] };
}

/** Loads extensions one by one into one registry. Compiled code is kept in `cache`, if there is one. */
export function createLoader(cache?: string): Registry & { load(file: string): Promise<void> } {
  const registry: Registry = {
    tools: [],
    handlers: { tool_call: [], tool_result: [], context: [], before_compact: [], select_model: [] },
  };
  const jiti = createJiti(import.meta.url, { virtualModules, fsCache: cache ?? false });
  const load = async (file: string) => {
    const setUp = await jiti.import(file, { default: true });
    if (typeof setUp !== "function") throw new Error("The default export is not a function.");
    await setUp(apiFor(file, registry));
  };
  return { ...registry, load: (file) => withinLimit(LOAD_MS, () => load(file)) };
}

function apiFor(file: string, { tools, handlers }: Registry): ExtensionAPI {
  return {
    registerTool(tool) {
      checkTool(tool, [...RESERVED, ...tools.map(({ name }) => name)]);
      tools.push(tool);
    },
    on(event, handler) {
      if (!Object.hasOwn(handlers, event))
        throw new Error(`There is no hook "${event}". The hooks are: ${Object.keys(handlers).join(", ")}.`);
      if (typeof handler !== "function") throw new Error(`The handler of ${event} is not a function.`);
      handlers[event].push({ file, handler });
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
