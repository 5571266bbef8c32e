import { resolve } from "node:path";
import { readLayer } from "../layers.ts";
import type { Invocation } from "../sources.ts";

/**
 * Which of `--config` and a program's `settings` say something about the run. One that has only `pool` says where the
 * run is, and must not take the place of one that restricts it.
 */
export function settingsGivenIn({ cwd, flags: { config, settings } }: Pick<Invocation, "cwd" | "flags">) {
  return {
    hasConfig: config !== undefined && !isOnlyPool(readLayer(resolve(cwd, config), false).values),
    hasSettings: settings !== undefined && !isOnlyPool(settings),
  };
}

function isOnlyPool({ pool, $schema, ...rest }: Record<string, unknown>): boolean {
  return pool !== undefined && Object.values(rest).every((value) => value === undefined);
}
