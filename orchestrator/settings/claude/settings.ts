import { basename, dirname, join } from "node:path";
import { UsageError, within } from "../../../system/errors.ts";
import { isRecord } from "../../../system/is-record.ts";
import { isPresent, readJson } from "../files.ts";
import type { Findings } from "../findings.ts";
import { bySide, type Layer } from "../layers.ts";
import { type ClaudeSettings, claudeFolder, type Where } from "../paths.ts";
import { foldersToProject } from "../source-folders.ts";
import { valueAt } from "../validate.ts";
import { MANAGED_FOLDER, managedFiles, managedSwitch } from "./managed.ts";

const APPLIED = `$schema permissions env hooks disableAllHooks enabledPlugins pluginConfigs disabledMcpjsonServers
  deniedMcpServers allowedMcpServers claudeMdExcludes disableSkillShellExecution skillOverrides sandbox`
  .toLowerCase()
  .split(/\s+/);
const APPLIED_IF_MANAGED = /^allowManaged(Hooks|PermissionRules|McpServers)Only$/i;

/** Why a key is not applied. */
const REASONS: [RegExp, string][] = [
  [
    /^(model|fallbackModel|availableModels|effortLevel|alwaysThinkingEnabled)$/i,
    "Brood's own settings choose the model and its effort",
  ],
  [
    /^(apiKeyHelper|forceLogin|aws|gcp|otel)/i,
    "Brood takes keys and addresses from its own settings and your environment",
  ],
  [/^enable.*mcp/i, "`brood trust` decides whether a project's servers start"],
  [/statusLine|spinner|theme|outputStyle|suggestion|^(tui|verbose|editorMode|show)/i, "it is for Claude Code's screen"],
  [/^allowManaged\w+Only$/i, "only an organisation's managed settings can set it"],
  [/marketplace/i, "Brood reads the plugins that are installed, and `brood add` installs others"],
  [/^/, "Brood has no such setting"],
];

/** Claude Code's settings files, the weakest first. Any of them may restrict, so one that cannot be read is an error. */
export function readClaudeSettings(
  cwd: string,
  where: Pick<Where, "project" | "env" | "importFrom" | "sent">,
  managedFolder = MANAGED_FOLDER,
): ClaudeSettings[] {
  const { project, env, importFrom } = where;
  const inFolders = (name: string) =>
    foldersToProject({ cwd, project })
      .toReversed()
      .map((folder) => join(folder, ".claude", name));
  const files = [
    { scope: "user" as const, paths: [join(claudeFolder(env), "settings.json")], programs: importFrom.own },
    { scope: "project" as const, paths: inFolders("settings.json"), programs: importFrom.project },
    // The local file is the user's own too, so a project cannot turn it off.
    { scope: "local" as const, paths: inFolders("settings.local.json"), programs: importFrom.local ?? importFrom.own },
  ].flatMap(({ scope, paths, programs }) =>
    programs.includes("claude") ? paths.map((path) => ({ path, scope })) : [],
  );
  const managed = importFrom.own.includes("claude") ? managedFiles(managedFolder) : [];
  return files
    .filter(({ path }, index) => files.findIndex((other) => other.path === path) === index)
    .concat(managed.map((path) => ({ path, scope: "user", isManaged: true })))
    .filter(({ path }) => !where.sent?.replaced.includes(path) && isPresent(path))
    .map((file) => ({ ...file, values: inClaudeFile(file.path, () => objectOf(readJson(file.path), "The content")) }));
}

/** The files that may loosen the user's. A local file comes with a clone as easily as any other, so it needs trust. */
export const ownFiles = ({ claude, isTrusted }: Where) =>
  claude.filter(({ scope }) => scope === "user" || (scope === "local" && isTrusted));

/** On a pool's machine, its own files and the run's are applied apart, so that neither loosens the other. */
export const sidesOf = (claude: ClaudeSettings[]) => Object.values(bySide(claude));

/** A file's `env` and `hooks`. A local file comes with a clone as easily as any other, so it needs trust too. */
export function claudeLayers({ claude }: Where, findings: Findings): Layer[] {
  return claude
    .filter(({ isSent }) => !isSent)
    .map(({ path, scope, isManaged, values }) =>
      inClaudeFile(path, () => {
        const inProject = scope !== "user";
        findings.find("settings", basename(path), path);
        const isApplied = (key: string) =>
          APPLIED.includes(key.toLowerCase()) || (isManaged && APPLIED_IF_MANAGED.test(key));
        for (const key of Object.keys(values).filter((key) => !isApplied(key)))
          findings.drop(path, `the key ${key}: ${REASONS.find(([keys]) => keys.test(key))?.[1]}`);
        let hooks = objectOf(valueAt(values, "hooks"), "hooks");
        const isOff = isManaged ? managedSwitch(claude, "disableAllHooks") : areHooksOff(claude, inProject);
        if (Object.keys(hooks).length > 0 && isOff) {
          const key =
            managedSwitch(claude, "allowManagedHooksOnly") && !isManaged ? "allowManagedHooksOnly" : "disableAllHooks";
          findings.drop(path, `its hooks: ${key} is set`);
          hooks = {};
        }
        const env = variablesIn(objectOf(valueAt(values, "env"), "env"));
        return { source: path, folder: dirname(dirname(path)), inProject, program: "claude", values: { hooks }, env };
      }),
    );
}

/** What came with a project cannot turn off the hooks that guard the user's calls. */
export function areHooksOff(claude: ClaudeSettings[], inProject: boolean): boolean {
  if (managedSwitch(claude, "allowManagedHooksOnly")) return true;
  const files = claude.filter(({ scope }) => inProject || scope === "user");
  return files.flatMap(({ values }) => valueAt(values, "disableAllHooks") ?? []).at(-1) === true;
}

export const inClaudeFile = <Result>(path: string, read: () => Result) =>
  within(`${path} (importFrom turns it off)`, read);

export function objectOf(value: unknown, name: string): Record<string, unknown> {
  const object = value ?? {};
  if (!isRecord(object)) throw new UsageError(`${name} must be an object.`);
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
