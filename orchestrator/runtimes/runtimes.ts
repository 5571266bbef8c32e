import type { AgentDefinition, Settings } from "../../protocol/settings.ts";
import { definitionOf } from "../agent/profile.ts";
import type { AgentState } from "../state/state.ts";
import { checkRuntime, runtimeOf } from "./abilities.ts";
import type { Guests } from "./guest/guests.ts";
import { OwnRuntime } from "./own.ts";
import type { Runtime } from "./runtime.ts";

/** The runtimes of one run. */
export interface Runtimes {
  for(agent: AgentState): Promise<Pick<Runtime, "start">>;
  close(): Promise<void>;
}

const adapters = {
  pi: async () => (await import("./pi/pi.ts")).pi,
  acp: async () => (await import("./acp/acp.ts")).acp,
};

/** `env` is the launch's own, with the providers' keys. */
export function openRuntimes(run: string, settings: Settings, env: NodeJS.ProcessEnv): Runtimes {
  const own = new OwnRuntime(run, settings);
  let guests: Guests | undefined;
  return {
    async for(agent) {
      const definition = definitionOf(settings, agent.name);
      const runtime = runtimeOf(settings, definition);
      if (!runtime) return own;
      checkRuntime(settings, definition, agent.parent); // It may be continued under other settings than it began with.
      const [{ Guests }, adapter] = await Promise.all([import("./guest/guests.ts"), adapters[runtime.protocol]()]);
      guests ??= new Guests(run, settings.toolEnv, own);
      return guests.runtime(adapter, runtime.command, (model) => keysFor(model, definition, settings, env));
    },
    async close() {
      await guests?.close();
      await own.close();
    },
  };
}

/** Another runtime asks its models itself. If none is named, it may choose any, and so gets every key. */
function keysFor(model: string | undefined, { retry }: AgentDefinition, settings: Settings, env: NodeJS.ProcessEnv) {
  const { models, keyVariables } = settings;
  const names = model ? [model, ...retry.fallbackModels].flatMap((name) => models.keyVariablesOf(name)) : keyVariables;
  return Object.fromEntries(Object.entries(env).filter(([name]) => names.includes(name)));
}
