import { join } from "node:path";
import type { Assignment } from "../../protocol/assignment.ts";
import { clipLine } from "../../protocol/clip.ts";
import { messageOf } from "../../protocol/errors.ts";
import { exportSettings } from "../../protocol/export-settings.ts";
import { type Hooks, NO_HOOKS } from "../hooks.ts";
import type { Supervisor } from "../supervisor.ts";
import type { Tool } from "../tools/tool.ts";
import { hooksOf } from "./hooks.ts";
import { createLoader } from "./load.ts";
import { toolOf } from "./tool.ts";

const HOOK_MS = 60_000;
const MAX_WARNINGS = 10;

export interface Extensions {
  tools: Tool[];
  hooks: Hooks;
  close(): Promise<void>;
}

/** Loads the extensions for one agent. The worker can serve no other afterwards. */
export async function openExtensions(assignment: Assignment, supervisor: Supervisor): Promise<Extensions> {
  const { run, agent, cwd, outputFolder, timeouts } = assignment;
  const warned = new Set<string>();
  const warn = (message: string) => {
    if (warned.size === MAX_WARNINGS || warned.has(message)) return;
    warned.add(message);
    supervisor.warn(message);
  };
  // A rejection that nothing handles arrives here too.
  process.on("uncaughtException", (error) =>
    warn(`An extension threw outside any call, and was ignored: ${clipLine(messageOf(error), 300)}`),
  );

  const { traces, sdkEnv } = exportSettings(process.env);
  const spans = traces ? (await import("./spans.ts")).startSpans(sdkEnv) : undefined;
  // The run's own folder is out of a sandboxed command's reach, which a shared cache is not.
  const { tools, handlers, load } = createLoader(join(outputFolder, "../extensions"));
  for (const file of assignment.extensions) {
    await load(file).catch((error) => {
      throw new Error(`The extension ${file} does not load: ${messageOf(error)}`);
    });
  }
  const context = { run, agent, cwd, hasUI: false as const };
  const limitMs = Math.min(timeouts.tool ?? HOOK_MS, HOOK_MS);
  return {
    tools: tools.map((definition) => toolOf(definition, context)),
    hooks: { ...hooksOf(handlers, { context, limitMs, warn }), inTrace: (spans ?? NO_HOOKS).inTrace },
    close: async () => spans?.close(),
  };
}
