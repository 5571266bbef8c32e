import { join } from "node:path";
import type { Assignment } from "../../protocol/assignment.ts";
import { redact } from "../../protocol/secrets.ts";
import { loadExportSettings } from "../../protocol/telemetry/load.ts";
import { messageOf } from "../../system/errors.ts";
import { clipLine } from "../../system/text/clip.ts";
import { type Hooks, NO_HOOKS } from "../hooks.ts";
import type { Supervisor } from "../supervisor.ts";
import type { Tool } from "../tools/tool.ts";
import { hooksOf } from "./hooks.ts";
import { lifecycleOf } from "./lifecycle.ts";
import { createLoader } from "./load.ts";
import { piContext } from "./pi/context.ts";
import { toolOf } from "./tool.ts";

const HOOK_MS = 60_000;
const MAX_WARNINGS = 10;

export interface Extensions {
  system: string;
  tools: Tool[];
  hooks: Hooks;
  close(): Promise<void>;
}

/** Loads the extensions for one agent. The worker can serve no other afterwards. */
export async function openExtensions(assignment: Assignment, supervisor: Supervisor): Promise<Extensions> {
  const { run, agent, cwd, runFolder, timeouts } = assignment;
  const files = assignment.extensions.map(({ path }) => path);
  const extensionAt = (file: string) => assignment.extensions.find(({ path }) => path === file);
  const warned = new Set<string>();
  const warn = (message: string) => {
    if (warned.size === MAX_WARNINGS || warned.has(message)) return;
    warned.add(message);
    supervisor.warn(message);
  };
  const exported = await loadExportSettings(process.env);
  const spans =
    exported?.traces &&
    (await import("./spans.ts")).startSpans(exported, exported.traces, { agent: assignment.trace, warn });
  // The run's own folder is out of a sandboxed command's reach, which a shared cache is not.
  const { registry, load } = createLoader(
    (file, part) => {
      // The person has been told of what an extension does as it loads.
      if (isLoaded && part !== "its drawing")
        warn(`The extension ${file} uses ${part}, which has no effect outside Pi.`);
    },
    join(runFolder, "extensions"),
  );
  const { tools, handlers } = registry;
  const broken = new AbortController();
  const strays: string[] = [];
  // A hook may depend on what has failed, such as a list of secrets that was being loaded, and would let all pass.
  const judgeStrays = () => {
    const hasHooks = Object.values(handlers).some(({ length }) => length > 0);
    for (const message of strays.splice(0)) {
      if (hasHooks) broken.abort(new Error(`${message}\nIts hooks cannot be relied on. Catch that error.`));
      else warn(message);
    }
  };
  let isLoaded = false;
  // A rejection that nothing handles arrives here too.
  process.on("uncaughtException", (error) => {
    const file = files.find((file) => error?.stack?.includes(file));
    const message = `${file ? `The extension ${file}` : "An extension"} threw outside any call: ${clipLine(messageOf(error), 300)}`;
    if (strays.length < MAX_WARNINGS) strays.push(message);
    if (isLoaded) judgeStrays();
  });
  for (const file of files) {
    await load(file).catch((error) => {
      throw new Error(`The extension ${file} does not load: ${messageOf(error)}`);
    });
  }
  isLoaded = true;
  judgeStrays();
  broken.signal.throwIfAborted();
  broken.signal.onabort = () =>
    supervisor.rpc("fail", { cause: "setup", message: messageOf(broken.signal.reason) }).catch(() => {});

  const context = { run, agent, cwd, hasUI: false as const, ...piContext(assignment, warn) };
  const limitMs = Math.min(timeouts.tool ?? HOOK_MS, HOOK_MS);
  const setting = {
    context,
    limitMs,
    warn,
    broken: broken.signal,
    isPis: (file: string) => extensionAt(file)?.isPis ?? false,
  };
  const lifecycle = lifecycleOf(registry, setting);
  const system = await lifecycle.start(assignment, () => registry.switches.all().map(({ name }) => name));
  return {
    system: redact(system, assignment.secrets),
    tools: tools.filter(({ file }) => !extensionAt(file)?.lacksTools).map(({ tool }) => toolOf(tool, context)),
    hooks: {
      ...hooksOf(registry, setting),
      at: async (moment) => (moment.kind === "prompt" ? lifecycle.checkPrompt(moment.text) : {}),
      inTrace: (spans ?? NO_HOOKS).inTrace,
    },
    close: async () => spans?.close(),
  };
}
