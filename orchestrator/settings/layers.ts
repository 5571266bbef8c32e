import { dirname, join, resolve } from "node:path";
import type { Flags } from "../../protocol/plan.ts";
import { blankedNameIn, unredacted } from "../../protocol/secrets.ts";
import { UsageError, within } from "../../system/errors.ts";
import { isRecord } from "../../system/is-record.ts";
import { realPath } from "../../system/real-path.ts";
import { isPresent, readText } from "./files.ts";
import { type Folders, type ImportedProgram, type Package, SETTINGS_NAMES, type Side, userFolder } from "./paths.ts";
import { SettingsFile } from "./settings-file.ts";
import { validate } from "./validate.ts";
import { parseYaml } from "./yaml.ts";

export interface Layer extends Side {
  /** A file's path, or words for what stands in for one. */
  source: string;
  /** Where its relative paths start. */
  folder: string;
  /** The project's own settings need trust, and can only tighten the user's. */
  inProject: boolean;
  values: SettingsFile;
  /** Variables for commands, from Claude Code's settings. */
  env?: Record<string, string>;
  package?: Package;
  /** The other program whose own set-up this is. */
  program?: ImportedProgram;
}

const FLAG_OF_KEY: Record<string, string> = {
  model: "--model",
  effort: "--effort",
  "limits.concurrency": "--concurrency",
  "limits.cost": "--max-cost",
  "limits.tokens": "--max-tokens",
  "timeouts.run": "--timeout",
};

/** Each layer of settings, validated. Later wins. */
export function readLayers({ project, env }: Folders, cwd: string, flags: Flags, replaced: string[] = []): Layer[] {
  const named = flags.config === undefined ? undefined : resolve(cwd, flags.config);
  const layers: Layer[] = [];
  for (const folder of [userFolder(env), join(project, ".brood")]) {
    const [path, other] = SETTINGS_NAMES.map((name) => join(folder, name)).filter(isPresent);
    if (path && other) throw new UsageError(`There are two settings files, ${path} and ${other}. Keep one.`);
    if (path && !replaced.includes(path) && !(named && realPath(named) === realPath(path)))
      layers.push(readLayer(path, folder !== userFolder(env)));
  }
  if (named) layers.push(readLayer(named, false));
  if (flags.sent) for (const layer of ownOf(layers)) layer.ofMachine = true;
  const { settings } = flags;
  if (settings) layers.push(layerOf("The settings option", cwd, false, () => withTokens(withoutLogin(settings), env)));
  return [...layers, flagLayer(flags, cwd)];
}

/** The value of the last layer that has one. Null is a value. */
export function lastOf<T>(layers: Layer[], pick: (values: SettingsFile) => T | undefined): T | undefined {
  return layers.map(({ values }) => pick(values)).findLast((value) => value !== undefined);
}

export const ownOf = <Source extends { inProject: boolean }>(sources: Source[]) =>
  sources.filter(({ inProject }) => !inProject);

/** On a pool's machine, its own and the run's. Anywhere else all are the run's. */
export const bySide = <Source extends Side>(sources: Source[]) => ({
  machines: sources.filter(({ ofMachine }) => ofMachine),
  runs: sources.filter(({ ofMachine }) => !ofMachine),
});

export function readLayer(path: string, inProject: boolean): Layer {
  return layerOf(path, dirname(path), inProject, () => parseYaml(readText(path)) ?? {});
}

function layerOf(source: string, folder: string, inProject: boolean, read: () => unknown): Layer {
  return { source, folder, inProject, values: within(source, () => validate(SettingsFile, read())) };
}

/** A run's stored settings have a placeholder for each token, which names the variable to take it from. */
export function withTokens(settings: Flags["settings"], env: NodeJS.ProcessEnv): Flags["settings"] {
  const restored = unredacted(settings, env);
  const name = blankedNameIn(JSON.stringify(restored));
  if (!name) return restored;
  throw new UsageError(`A token in it was not stored with the run. Set ${name} to it, or give the settings again.`);
}

/** A stored run has a placeholder for its pool's URL, which it does not need in order to go on. */
function withoutLogin({ pool, ...rest }: NonNullable<Flags["settings"]>): Flags["settings"] {
  if (!isRecord(pool) || !blankedNameIn(String(pool.database))) return { ...rest, pool };
  return { ...rest, pool: { ...pool, database: undefined } };
}

function flagLayer({ model, effort, concurrency, maxCost, maxTokens, timeout }: Flags, cwd: string): Layer {
  const written = {
    model,
    effort,
    limits: { concurrency, cost: maxCost, tokens: maxTokens },
    timeouts: { run: timeout },
  };
  const values = validate(SettingsFile, written, (keys) => FLAG_OF_KEY[keys.join(".")] ?? keys.join("."));
  return { source: "The command line", folder: cwd, inProject: false, values };
}

/** A subfolder's own settings of Claude Code have their hooks run there. */
export const hookFolderOf = (layer: Pick<Layer, "program" | "package" | "folder">, project: string) =>
  layer.program === "claude" && !layer.package ? layer.folder : project;
