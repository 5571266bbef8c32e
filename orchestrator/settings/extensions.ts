import { basename } from "node:path";
import { UsageError } from "../../system/errors.ts";
import { isFile } from "./files.ts";
import type { Findings } from "./findings.ts";
import type { Layer } from "./layers.ts";
import { pathFrom } from "./paths.ts";
import type { Settings } from "./settings.ts";

/** They add up across layers, so that a project's list cannot take away a hook that guards the user's calls. */
export function extensionsOf(layers: Layer[], env: NodeJS.ProcessEnv, findings: Findings): Settings["extensions"] {
  const all = layers.flatMap(({ source, folder, values, program }) =>
    (values.extensions ?? []).map((written) => {
      const path = pathFrom(folder, written, env);
      if (!isFile(path))
        throw new UsageError(`${source}: The extension ${path} is not a file. A relative path starts at ${folder}.`);
      findings.find("extension", basename(path), path);
      return { path, isPis: program === "pi" };
    }),
  );
  return [...new Map(all.map((extension) => [extension.path, extension])).values()];
}

/** A tool that nobody chose for Brood must not be a way round the sandbox. Its extension's hooks may guard, and stay. */
export const lacksTools = ({ isPis }: Settings["extensions"][number], { sandbox }: Settings) =>
  isPis && sandbox !== null;
