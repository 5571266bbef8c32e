import { relative, resolve } from "node:path";
import { UsageError, within } from "../../system/errors.ts";
import { isRecord } from "../../system/is-record.ts";
import { realPath } from "../../system/real-path.ts";
import { parseDuration } from "./duration.ts";
import { readText } from "./files.ts";
import { fingerprint } from "./grants.ts";
import { withTokens } from "./layers.ts";
import { projectFolder } from "./project.ts";
import { SettingsFile } from "./settings-file.ts";
import type { Invocation } from "./sources.ts";
import { readTrust } from "./trust.ts";
import { validate } from "./validate.ts";
import { expandVariables, variable } from "./variables.ts";
import { parseYaml } from "./yaml.ts";

type Written = NonNullable<SettingsFile["pool"]>;

interface Source {
  source: string;
  pool?: Written;
}

const MIN_LEASE_MS = 2000;
const MAX_LEASE_MS = 24 * 3600_000;
const HOST_AND_PORT = /^(\[[\da-f:.]+\]|[\w.-]+)(:(?<port>\d{1,5}))?$/i;

/** Of each file only the key `pool` is checked, so that a mistake elsewhere keeps nobody from a run that is at work. */
export function readPool(files: Record<"user" | "project" | "named", string[]>, invocation: Invocation) {
  const { flags, env } = invocation;
  const own = [...files.user, ...files.named].map(realPath);
  const projects = files.project.filter((path) => !own.includes(realPath(path)));
  const sources = [
    ...files.user.map(readSource),
    ...trusted(projects, invocation),
    ...files.named.map(readSource),
    sourceOf("The settings option", () => withTokens({ pool: flags.settings?.pool }, env)),
  ].filter(({ pool = {} }) => Object.keys(pool).length > 0);
  return sources.length > 0 ? merged(sources, env) : undefined;
}

const readSource = (path: string) => sourceOf(path, () => parseYaml(readText(path)));

const sourceOf = (source: string, read: () => unknown): Source =>
  within(source, () => {
    const values = read();
    return { source, pool: validate(SettingsFile, { pool: isRecord(values) ? values.pool : undefined }).pool };
  });

function trusted(paths: string[], { cwd, env }: Invocation): Source[] {
  const project = projectFolder(cwd);
  const record = paths.length > 0 && readTrust({ cwd: resolve(cwd), project, env });
  if (!record) return [];
  return paths.map(readSource).filter(({ source, pool: value }) => {
    const file = relative(project, source);
    if (!value || record.grants.includes(fingerprint({ file, key: "pool", value }))) return true;
    throw new UsageError(
      `This project's pool, in ${file}, has changed since you trusted it. Look it over, then run \`brood trust\` again.`,
    );
  });
}

function merged(sources: Source[], env: NodeJS.ProcessEnv) {
  const read = <Value>(key: keyof Written, check: (text: string) => Value) => {
    const { source, pool } = sources.findLast(({ pool }) => pool?.[key] !== undefined) ?? {};
    const text = pool?.[key];
    if (text !== undefined) return within(`${source}: pool.${key}`, () => check(expandVariables(text, env).trim()));
  };
  const database = read("database", checkDatabase);
  if (!database) throw new UsageError(`${sources.at(-1)?.source}: pool needs database, which is a PostgreSQL URL.`);
  const usual = () => within("TEMPORAL_ADDRESS", () => checkAddress(variable(env, "TEMPORAL_ADDRESS") ?? "127.0.0.1"));
  return {
    temporal: read("temporal", checkAddress) ?? usual(),
    database,
    queue: read("queue", checkQueue) ?? "brood",
    leaseMs: read("lease", checkLease) ?? 30_000,
  };
}

// No error quotes a value, since a URL with a password may have been put under any of these keys.

function checkDatabase(text: string): string {
  if (!text) throw new UsageError("The value is empty. Set its variable to a PostgreSQL URL.");
  // For a socket, the host is left out and given as a parameter.
  const url = /^postgres(ql)?:\/\//i.test(text) && URL.parse(text.replace(/@(?=\/)/, "@localhost"));
  // Or a part of the password would be taken for the host or the database's name, and shown.
  if (url && !url.hash && !url.pathname.includes("@") && !/^[^=]*@/.test(url.search)) return text;
  throw new UsageError(
    "The value must be a URL such as postgres://user:password@host:5432/database. In a password, write / as %2F, ? as %3F and # as %23.",
  );
}

function checkAddress(text: string): string {
  const found = HOST_AND_PORT.exec(text);
  const port = found?.groups?.port;
  if (found && port === undefined) return `${text}:7233`;
  if (Number(port) >= 1 && Number(port) <= 65535) return text;
  throw new UsageError("The value must be a host and a port, such as 127.0.0.1:7233, with no scheme before it.");
}

function checkQueue(text: string): string {
  if (/^\w[\w.-]{0,99}$/.test(text)) return text;
  throw new UsageError("The value must be a name of up to 100 letters, digits, dots, dashes and underscores.");
}

function checkLease(text: string): number {
  const lease = parseDuration(text, "The value");
  if (lease >= MIN_LEASE_MS && lease <= MAX_LEASE_MS) return lease;
  throw new UsageError(`The value must be from 2s to 24h, not ${text}.`);
}
