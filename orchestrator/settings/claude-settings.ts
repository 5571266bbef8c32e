import { basename, join } from "node:path";
import { UsageError, within } from "../../system/errors.ts";
import { isPresent, readJson } from "./files.ts";
import type { Findings } from "./findings.ts";
import type { Layer } from "./layers.ts";
import { type ClaudeSettings, claudeFolder, type Where } from "./paths.ts";
import { isMap, valueAt } from "./validate.ts";

const APPLIED = ["$schema", "permissions", "env", "hooks", "disableAllHooks"];

/** Claude Code's settings files, the weakest first. Any of them may restrict, so one that cannot be read is an error. */
export function readClaudeSettings(
  cwd: string,
  where: Pick<Where, "project" | "env" | "importFrom">,
): ClaudeSettings[] {
  const { project, env, importFrom } = where;
  const inFolders = (name: string) => [project, cwd].map((folder) => join(folder, ".claude", name));
  const files = [
    { scope: "user" as const, paths: [join(claudeFolder(env), "settings.json")], programs: importFrom.own },
    { scope: "project" as const, paths: inFolders("settings.json"), programs: importFrom.project },
    // The local file is the user's own too, so a project cannot turn it off.
    { scope: "local" as const, paths: inFolders("settings.local.json"), programs: importFrom.own },
  ].flatMap(({ scope, paths, programs }) =>
    programs.includes("claude") ? paths.map((path) => ({ path, scope })) : [],
  );
  return files
    .filter(({ path }, index) => files.findIndex((other) => other.path === path) === index && isPresent(path))
    .map((file) => ({ ...file, values: inClaudeFile(file.path, () => objectOf(readJson(file.path), "The content")) }));
}

/** A file's `env` and `hooks`. A local file comes with a clone as easily as any other, so it needs trust too. */
export function claudeLayers({ claude, project }: Where, findings: Findings): Layer[] {
  const areHooksOff = (scopes: string[]) =>
    claude
      .flatMap(({ scope, values }) => (scopes.includes(scope) ? (valueAt(values, "disableAllHooks") ?? []) : []))
      .at(-1) === true;
  return claude.map(({ path, scope, values }) =>
    inClaudeFile(path, () => {
      findings.find("settings", basename(path), path);
      for (const key of Object.keys(values))
        if (!APPLIED.some((applied) => applied.toLowerCase() === key.toLowerCase()))
          findings.drop(path, `the key ${key}`);
      let hooks = objectOf(valueAt(values, "hooks"), "hooks");
      // What came with a project cannot turn off the hooks that guard the user's calls.
      if (Object.keys(hooks).length > 0 && areHooksOff(scope === "user" ? ["user"] : ["user", "project", "local"])) {
        findings.drop(path, "its hooks: disableAllHooks is set");
        hooks = {};
      }
      const env = variablesIn(objectOf(valueAt(values, "env"), "env"));
      return { source: path, folder: project, inProject: scope !== "user", values: { hooks }, env };
    }),
  );
}

export const inClaudeFile = <Result>(path: string, read: () => Result) =>
  within(`${path} (importFrom turns it off)`, read);

export function objectOf(value: unknown, name: string): Record<string, unknown> {
  const object = value ?? {};
  if (!isMap(object)) throw new UsageError(`${name} must be an object.`);
  return object;
}

function variablesIn(env: Record<string, unknown>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).map(([name, value]) => {
      if (typeof value === "object" || !/^[^=\0]+$/.test(name) || String(value).includes("\0"))
        throw new UsageError(`env.${name} must be a variable's name, with a text as its value.`);
      return [name, String(value)];
    }),
  );
}
