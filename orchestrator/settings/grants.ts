import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";
import { isRecord } from "../../system/is-record.ts";
import { isWithin } from "../../system/paths.ts";
import type { AgentFile } from "./agents/agent-file.ts";
import { isFile } from "./files.ts";
import { hookFolderOf, type Layer } from "./layers.ts";
import { scriptsAmong, scriptsNamedIn } from "./named-scripts.ts";
import { type Folders, type Package, pathFrom, type Reach, type Where } from "./paths.ts";
import type { SettingsFile } from "./settings-file.ts";

/** All that was written, before trust is applied. */
export interface Sources {
  layers: Layer[];
  agentFiles: AgentFile[];
}

/** One thing in the project's own files that starts a program, sends data elsewhere, leads out of it or prevents an undo. */
export interface Grant {
  /** From the project folder. */
  file: string;
  key: string;
  /** As written, so a `${VAR}` is not expanded. */
  value: unknown;
  /** The digest of an extension's code, or of the scripts that a command names. */
  code?: string;
}

type ScriptFilter = (path: string) => boolean;

/** `counts` says which of the scripts that a command names are there. */
export function grantsOf({ layers, agentFiles }: Sources, { project, env }: Folders, counts?: ScriptFilter): Grant[] {
  const grants: Grant[] = [];
  const add = (path: string, key: string, value: unknown, code?: string) => {
    if (value !== undefined) grants.push({ file: relative(project, path), key, value, code });
  };
  for (const layer of layers.filter(({ inProject, isSent }) => inProject && !isSent)) {
    const { source, folder, values, env: variables = {}, package: from } = layer;
    const place = { project, folder: hookFolderOf(layer, project), from, counts };
    for (const [name, entry] of Object.entries(values.providers ?? {})) add(source, `providers.${name}`, entry);
    for (const [name, entry] of Object.entries(values.mcpServers ?? {}))
      add(source, `mcpServers.${name}`, entry, from && scriptsCode(entry, { ...place, folder }));
    for (const [name, entry] of Object.entries(values.runtimes ?? {})) add(source, `runtimes.${name}`, entry);
    for (const path of values.extensions ?? [])
      add(source, `extensions (${path})`, path, codeOf(pathFrom(folder, path, env)));
    for (const name of values.packages ?? []) add(source, "packages", name);
    for (const [event, hooks] of Object.entries(values.hooks ?? {}))
      add(source, `hooks.${event}`, hooks, scriptsCode(hooks, place));
    if (Object.keys(variables).length > 0) add(source, "env", variables);
    if (values.passEnv?.length) add(source, "passEnv", values.passEnv);
    add(source, "worktreeSetup", values.worktreeSetup);
    add(source, "pool", values.pool);
    if (values.checkpoints === false) add(source, "checkpoints", false);
    const { command, url } = values.notify ?? {};
    add(source, "notify.command", command ?? undefined, scriptsCode({ command }, place));
    add(source, "notify.url", url ?? undefined);
    for (const [name, { verify, hooks }] of Object.entries(values.agents ?? {})) {
      add(source, `agents.${name}.verify`, verify);
      add(source, `agents.${name}.hooks`, hooks, scriptsCode(hooks, place));
    }
  }
  for (const { path, inProject, isSent, entry, problem, package: from } of agentFiles) {
    if (!inProject || isSent || problem) continue;
    add(path, "verify", entry.verify);
    add(path, "hooks", entry.hooks, scriptsCode(entry.hooks, { project, from, counts }));
  }
  return grants;
}

/** An agent's `verify` and `hooks` stay, since it must not run without them. */
export function withoutGrants(values: SettingsFile): SettingsFile {
  const {
    providers,
    passEnv,
    extensions,
    mcpServers,
    runtimes,
    worktreeSetup,
    hooks,
    packages,
    notify,
    pool,
    checkpoints,
    ...rest
  } = values;
  const kept = checkpoints ? { ...rest, checkpoints } : rest;
  // An `on` by itself starts nothing, and is kept so that it gets its warning.
  return notify?.command || notify?.url ? kept : { ...kept, notify };
}

/** With the digest of the scripts that a prompt names: in a shell line, or in its `hooks`, which come as JSON. */
export function withCode(reach: Reach, { project, cwd }: Pick<Where, "project" | "cwd">, from?: Package): Reach {
  const { file, key, value } = reach;
  const variables = { CLAUDE_PROJECT_DIR: project, CLAUDE_SKILL_DIR: dirname(resolve(project, file)) };
  const code =
    reach.code ??
    (key === "shell"
      ? scriptsCode({ command: value }, { project, folder: cwd, from }, variables)
      : key === "hooks" && scriptsCode(JSON.parse(value), { project, from }));
  return code ? { ...reach, code } : reach;
}

/** Stands in for trust: it allows each reach, and keeps a list of them. */
export function reachRecorder(where: Pick<Where, "project" | "cwd">) {
  const reaches = new Map<string, Grant>();
  const trusts: Where["trusts"] = (written) => {
    const reach = withCode(written, where);
    reaches.set(fingerprint(reach), reach);
    return true;
  };
  return { trusts, reaches: () => [...reaches.values()] };
}

/** The order of keys is no change. */
export function fingerprint(grant: Grant): string {
  const sorted = (_: string, value: unknown) =>
    isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return digest(JSON.stringify(grant, sorted));
}

export function digest(content: string | Buffer): string {
  return createHash("sha256").update(content).digest("hex");
}

/** Of the scripts in the project or the package that are named by any `command` in a value. */
function scriptsCode(
  value: unknown,
  place: { project: string; folder?: string; from?: Package; counts?: ScriptFilter },
  more: Record<string, string> = {},
): string | undefined {
  const { project, folder = project, from, counts = () => true } = place;
  const variables = { CLAUDE_PROJECT_DIR: folder, PWD: folder, ...more, ...from?.variables };
  const scriptsIn = (item: unknown): string[] => {
    if (!isRecord(item)) return Array.isArray(item) ? item.flatMap(scriptsIn) : [];
    const [command, args] = [/^command$/i, /^args$/i].map(
      (key) => Object.entries(item).find(([name]) => key.test(name))?.[1],
    );
    if (typeof command !== "string") return Object.values(item).flatMap(scriptsIn);
    if (Array.isArray(args)) return scriptsAmong([command, ...args.map(String)], folder, variables);
    return scriptsNamedIn(command, folder, variables);
  };
  const scripts = scriptsIn(value)
    .filter(counts)
    .filter((path) => isWithin(project, path) || (from && isWithin(from.root, path)));
  return scripts.length > 0 ? digest([...new Set(scripts)].sort().map(codeOf).join()) : undefined;
}

function codeOf(path: string): string | undefined {
  return isFile(path) ? digest(readFileSync(path)) : undefined;
}
