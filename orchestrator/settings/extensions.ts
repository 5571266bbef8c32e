import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { UsageError } from "../../system/errors.ts";
import { isFile } from "./files.ts";
import type { Findings } from "./findings.ts";
import type { Layer } from "./layers.ts";
import { pathFrom } from "./paths.ts";
import type { Settings } from "./settings.ts";

/** Signs in its code that an extension guards or confines something. */
export const MAY_GUARD =
  /["'`](tool_call|tool_result|context|context_with_system|before_provider_request|input|user_bash)["'`]|operations|spawnHook|setActiveTools/;

/** They add up across layers, so that a project's list cannot take away a hook that guards the user's calls. */
export function extensionsOf(layers: Layer[], env: NodeJS.ProcessEnv, findings: Findings): Settings["extensions"] {
  const all = layers.flatMap(({ source, folder, values, program, isSent }) =>
    (values.extensions ?? []).map((written) => {
      const path = pathFrom(folder, written, env);
      if (!isFile(path))
        throw new UsageError(`${source}: The extension ${path} is not a file. A relative path starts at ${folder}.`);
      findings.find("extension", basename(path), path);
      return { path, isPis: program === "pi", isSent };
    }),
  );
  // A pool's machine may have what the sender has, and a tool cannot be added twice.
  const isCopy = (path: string) =>
    all.some((other) => !other.isSent && readFileSync(other.path).equals(readFileSync(path)));
  const needed = all.filter(({ path, isSent }) => !isSent || !isCopy(path));
  return [...new Map(needed.map(({ path, isPis }) => [path, { path, isPis }])).values()];
}

/** A tool that nobody chose for Brood must not be a way round the sandbox. Its extension's hooks may guard, and stay. */
export const lacksTools = ({ isPis }: Settings["extensions"][number], { sandbox }: Settings) =>
  isPis && sandbox !== null;
