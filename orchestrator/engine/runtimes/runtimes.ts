import { definitionOf } from "../../settings/agents/definition.ts";
import { storeFolder } from "../../settings/paths.ts";
import type { AgentDefinition, Settings } from "../../settings/settings.ts";
import { checkRuntime, runtimeOf } from "./abilities.ts";
import type { ExternalRuntimes } from "./external/external-runtimes.ts";
import { OwnRuntime } from "./own.ts";
import type { Runtimes } from "./runtime.ts";
import { WorkerSupply } from "./worker-supply.ts";

const adapters = {
  pi: async () => (await import("./pi/pi.ts")).pi,
  acp: async () => (await import("./acp/acp.ts")).acp,
};

/** `env` is the launch's own, with the providers' keys. */
export function openRuntimes(
  run: string,
  settings: Settings,
  env: NodeJS.ProcessEnv,
  workers = new WorkerSupply(run, settings, storeFolder(env)),
): Runtimes {
  const own = new OwnRuntime(workers);
  let externals: ExternalRuntimes | undefined;
  return {
    async for(agent) {
      const definition = definitionOf(settings, agent.name);
      const runtime = runtimeOf(settings, definition);
      if (!runtime) return own;
      checkRuntime(settings, definition, agent.parent); // It may be continued under other settings than it began with.
      const [{ ExternalRuntimes }, adapter] = await Promise.all([
        import("./external/external-runtimes.ts"),
        adapters[runtime.protocol](),
      ]);
      externals ??= new ExternalRuntimes(run, settings, own);
      return externals.runtime(adapter, runtime.command, (model) => keysFor(model, definition, settings, env));
    },
    async close() {
      await externals?.close();
      await own.close();
    },
  };
}

/** Another runtime asks its models itself. If none is named, it may choose any, and so gets every key. */
function keysFor(model: string | undefined, { retry }: AgentDefinition, settings: Settings, env: NodeJS.ProcessEnv) {
  const { models, keyVariables, poolVariables } = settings;
  const names = model ? [model, ...retry.fallbackModels].flatMap((name) => models.keyVariablesOf(name)) : keyVariables;
  return Object.fromEntries(
    Object.entries(env).filter(([name]) => names.includes(name) && !poolVariables.includes(name)),
  );
}
