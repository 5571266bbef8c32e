import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { UsageError } from "../../system/errors.ts";
import { realPath } from "../../system/real-path.ts";
import type { AgentFile } from "./agents/agent-file.ts";
import type { Findings } from "./findings.ts";
import type { Layer } from "./layers.ts";
import { type Folders, pathFrom, storeFolder } from "./paths.ts";
import type { SettingsFile } from "./settings-file.ts";
import { isMap } from "./validate.ts";

/** All that was written, before trust is applied. */
export interface Sources {
  layers: Layer[];
  agentFiles: AgentFile[];
}

/** One thing in the project's own files that starts a program, sends data elsewhere or leads out of it. */
export interface Grant {
  /** From the project folder. */
  file: string;
  key: string;
  /** As written, so a `${VAR}` is not expanded. */
  value: unknown;
  /** The digest of an extension's code. */
  code?: string;
}

/** What a person has trusted a folder with, as fingerprints. */
export interface TrustRecord {
  grants: string[];
  /** A link that is not among these is merely not followed, so they are kept apart. */
  links: string[];
}

const LINK = "link ";

/** The layers that apply: all in a trusted folder, and otherwise all but the grants. Throws if those have changed. */
export function applyTrust(sources: Sources, where: Folders, trusted: TrustRecord | undefined, findings: Findings) {
  const grants = grantsOf(sources, where);
  if (grants.length === 0) return sources.layers;
  const named = (some: Grant[]) => some.map(({ file, key }) => `${key} in ${file}`).join(", ");
  if (!trusted) {
    findings.warn(
      `This folder is not trusted, so Brood goes without ${named(grants)}. To allow that, run \`brood trust\`.`,
    );
    return sources.layers.map((layer) =>
      layer.inProject ? { ...layer, env: {}, values: withoutGrants(layer.values) } : layer,
    );
  }
  const changed = grants.filter((grant) => !trusted.grants.includes(fingerprint(grant)));
  // The `verify` of a broken file was not removed: its agent cannot run at all.
  const unread = sources.agentFiles.filter(({ inProject, problem, entry }) => inProject && problem && entry.verify);
  if (changed.length === 0 && grants.length + unread.length >= trusted.grants.length) return sources.layers;
  throw new UsageError(
    `What this project starts or connects to has changed since you trusted it: ${named(changed) || "a part was removed"}. ` +
      "Look it over, then run `brood trust` again.",
  );
}

/** Trusts the project folder as it is now, and returns what that allows. */
export function recordTrust(sources: Sources, links: Grant[], where: Folders): Grant[] {
  const grants = grantsOf(sources, where);
  const path = recordPath(where);
  const draft = `${path}.${process.pid}`;
  const record = [
    realPath(where.project),
    ...grants.map(fingerprint),
    ...links.map((link) => LINK + fingerprint(link)),
  ];
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeFileSync(draft, record.join("\0"), { mode: 0o600 });
  renameSync(draft, path);
  return [...grants, ...links];
}

/** A record is the folder's path, for whoever looks in the store, and then a fingerprint for each grant. */
export function readTrust(where: Folders): TrustRecord | undefined {
  const path = recordPath(where);
  if (!existsSync(path)) return undefined;
  const entries = readFileSync(path, "utf8").split("\0").slice(1);
  const { grants = [], links = [] } = Object.groupBy(entries, (entry) => (entry.startsWith(LINK) ? "links" : "grants"));
  return { grants, links };
}

export const isTrustedLink = (link: Grant, trusted: TrustRecord | undefined) =>
  trusted?.links.includes(LINK + fingerprint(link)) ?? false;

function grantsOf({ layers, agentFiles }: Sources, { project, env }: Folders): Grant[] {
  const grants: Grant[] = [];
  const add = (path: string, key: string, value: unknown, code?: string) => {
    if (value !== undefined) grants.push({ file: relative(project, path), key, value, code });
  };
  for (const { source, folder, values, env: variables = {} } of layers.filter((layer) => layer.inProject)) {
    for (const key of ["providers", "mcpServers", "runtimes"] as const)
      for (const [name, entry] of Object.entries(values[key] ?? {})) add(source, `${key}.${name}`, entry);
    for (const path of values.extensions ?? [])
      add(source, `extensions (${path})`, path, codeOf(pathFrom(folder, path, env)));
    for (const [event, hooks] of Object.entries(values.hooks ?? {})) add(source, `hooks.${event}`, hooks);
    if (Object.keys(variables).length > 0) add(source, "env", variables);
    if (values.passEnv?.length) add(source, "passEnv", values.passEnv);
    add(source, "worktreeSetup", values.worktreeSetup);
    for (const [name, { verify }] of Object.entries(values.agents ?? {})) add(source, `agents.${name}.verify`, verify);
  }
  for (const { path, inProject, entry, problem } of agentFiles)
    if (inProject && !problem) add(path, "verify", entry.verify);
  return grants;
}

/** A `verify` stays, since an agent must not run without it. */
function withoutGrants(values: SettingsFile): SettingsFile {
  const { providers, passEnv, extensions, mcpServers, runtimes, worktreeSetup, hooks, ...rest } = values;
  return rest;
}

/** The order of keys is no change. */
function fingerprint(grant: Grant): string {
  const sorted = (_: string, value: unknown) =>
    isMap(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return digest(JSON.stringify(grant, sorted));
}

function codeOf(path: string): string | undefined {
  return existsSync(path) && statSync(path).isFile() ? digest(readFileSync(path)) : undefined;
}

function recordPath({ project, env }: Folders): string {
  return join(storeFolder(env), "trusted", digest(realPath(project)));
}

function digest(content: string | Buffer): string {
  return createHash("sha256").update(content).digest("hex");
}
