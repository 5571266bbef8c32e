import type { Layer } from "./layers.ts";
import type { Evidence } from "./plain-values.ts";
import { VARIABLE } from "./variables.ts";

export interface Candidate {
  name: string;
  text: string;
  evidence: Evidence;
}

const SECRET_VARIABLE = /(KEY|TOKEN|SECRET|PASSWORD)$/i;
/** Such a key opens nothing. */
const IDENTIFIER = /(SORT|PRIMARY|PARTITION|CACHE|PROJECT)_KEY$/i;
const HEADERS_VARIABLE = /^OTEL_\w*HEADERS$|_CUSTOM_HEADERS$/;
/** In the settings, a name has to say less to be taken at its word. */
const SECRET_NAME = /key|token|secret|passw(or)?d|auth|cookie|credential|(^|[_-])(pat|pass|sig)$/i;

/** As in `--token=…`, `?token=…`, `"apiKey": "…"` and `Authorization: Bearer …`. */
const NAMED_VALUE = /(?<![\w-])(?=([\w-]+)["']? *[=:] *["']?(?:(?:Bearer|Basic|Token) +)?([^\s"'&,;}]+))/gi;
const URL_PASSWORD = /:\/\/[^\s/:]*:([^\s/]+)@/g;
const SHELL_WORD = /(?<=\s")[^"]*(?=")|(?<=\s')[^']*(?=')|[^\s"']+/g;
const RANDOM_WORD = /(?<![\w-])(?=[\w-]*\d)[\w-]{20,}/g;

const evidenceIn = (name: string): Evidence => (SECRET_NAME.test(name) && !IDENTIFIER.test(name) ? "name" : "none");

export function candidatesInVariables(env: NodeJS.ProcessEnv, keyVariables: string[]): Candidate[] {
  return Object.entries(env).flatMap(([name, text = ""]) => {
    if (HEADERS_VARIABLE.test(name)) return headersIn(text).flatMap((value) => partsOf(name, value, "name"));
    if (keyVariables.includes(name)) return [...inDatabaseUrl(name, text), ...partsOf(name, text, "name")];
    if (SECRET_VARIABLE.test(name)) return partsOf(name, text, evidenceIn(name));
    const login = /^[^\s/]+:\/\/[^\s/]+@/.exec(text)?.[0];
    return login ? tokensIn(name, login) : [];
  });
}

/** What is written in the settings or expanded into them, wherever a token can go. */
export function candidatesInSettings({ values }: Layer, env: NodeJS.ProcessEnv): Candidate[] {
  const inValue = (name: string, written: unknown, evidence: Evidence) => {
    const text = String(written);
    const expanded = Array.from(text.matchAll(VARIABLE), ([, variable = "", otherwise = ""]) => {
      const isNamed = evidence === "name" || evidenceIn(variable) === "name";
      return partsOf(variable, env[variable] || otherwise, isNamed ? "name" : "variable");
    });
    return [...expanded.flat(), ...(expanded.length > 0 ? tokensIn(name, text) : partsOf(name, text, evidence))];
  };
  const inWords = (owner: string, words: unknown[]) =>
    words.map(String).flatMap((word, at, all) => {
      const name = nameFor(owner, "token");
      const flag = all[at - 1] ?? "";
      const isValueOfFlag = /^-[\w-]+$/.test(flag) && !word.startsWith("--");
      if (isValueOfFlag && evidenceIn(flag) === "name") return inValue(name, word, "name");
      return word.match(VARIABLE) ? inValue(name, word, "none") : tokensIn(name, word);
    });
  // A command names tests and targets, which look as random as any token.
  const inCommand = (owner: string, command = "") =>
    inWords(owner, command.match(SHELL_WORD) ?? []).filter(({ evidence }) => evidence === "name");
  return [
    ...Object.entries(values.mcpServers ?? {}).flatMap(
      ([server, { env = {}, headers = {}, url = "", args = [], oauth }]) => [
        ...Object.entries(env).flatMap(([key, value]) => inValue(nameFor(server, key), value, evidenceIn(key))),
        ...Object.entries(headers).flatMap(([key, value]) => inValue(nameFor(server, key), value, "name")),
        ...inValue(nameFor(server, "client_secret"), oauth?.clientSecret ?? "", "name"),
        ...inWords(server, [url, ...args]),
      ],
    ),
    ...Object.entries(values.runtimes ?? {}).flatMap(([name, { command }]) => inWords(name, command)),
    ...Object.entries(values.providers ?? {}).flatMap(([name, { baseUrl, headers = {} }]) => [
      ...inWords(name, [baseUrl]),
      ...Object.entries(headers).flatMap(([key, value]) => inValue(nameFor(name, key), value, evidenceIn(key))),
    ]),
    ...Object.entries(values.agents ?? {}).flatMap(([name, { verify }]) => inCommand(name, verify)),
    ...inCommand("setup", values.worktreeSetup),
    ...inDatabaseUrl("POOL_DATABASE", values.pool?.database ?? ""),
    ...inDatabaseUrl("POOL_DATABASE", filled(values.pool?.database ?? "", env)),
    ...inWords("notify", [values.notify?.url ?? ""]),
    ...inCommand("notify", values.notify?.command ?? ""),
    ...inWebhooks(values.notify?.url ?? "", env),
    // A command may also name a page that is no secret.
    ...inWebhooks(values.notify?.command ?? "", env).filter(({ text }) => text.match(RANDOM_WORD)),
  ];
}

const filled = (written: string, env: NodeJS.ProcessEnv) =>
  written.replace(VARIABLE, (_, variable: string, otherwise = "") => env[variable] || otherwise);

/** All of a pool's URL is a secret, since its password may be as plain as "postgres", or not be needed. */
function inDatabaseUrl(name: string, written: string): Candidate[] {
  const text = written.trim();
  if (!/postgres(ql)?:\/\//i.test(text)) return [];
  // One whose login is in variables has to stay readable in a stored run's settings.
  const isWhole = !text.match(VARIABLE) || /:\/\/[^/:]*:(?!\$\{[^}:]*\}@)[^/]+@|password=(?!\$\{)|:-/i.test(text);
  const named = tokensIn(name, text).filter(({ evidence }) => evidence === "name");
  return isWhole ? [{ name, text, evidence: "name" }, ...named] : [];
}

/** Whoever knows a webhook's path can post to it, however plain that looks. */
function inWebhooks(written: string, env: NodeJS.ProcessEnv): Candidate[] {
  return Array.from(filled(written, env).matchAll(/https?:\/\/[^\s"'/]+\/[^\s"']+/g), ([url]) => ({
    name: "NOTIFY_URL",
    text: url,
    evidence: "name",
  }));
}

/** The variables that a provider's headers take a key from. */
export function keysInHeaders(headers: Record<string, unknown> = {}): string[] {
  return Object.entries(headers).flatMap(([header, value]) =>
    evidenceIn(header) === "name" ? Array.from(String(value).matchAll(VARIABLE), ([, variable = ""]) => variable) : [],
  );
}

const nameFor = (owner: string, key: string) => `${owner}_${key}`.toUpperCase().replace(/^(\w+_)\1/, "$1");

/** OpenTelemetry's `a=1,b=2` with escapes, or one `Name: value` a line. */
function headersIn(text: string): string[] {
  const values = text.split(/[,\n]/).map((header) => header.replace(/^[^=:]*[=:]/, ""));
  return values.flatMap((value) => [unescaped(value), value.replace(/^\w+%20/, "")]);
}

/** The parts of a value that are worth anything alone, and so might be shown alone. */
function partsOf(name: string, value: string, evidence: Evidence): Candidate[] {
  if (URL.parse(value)?.host) return tokensIn(name, value);
  const lines = value.trim().split(/\s*\n\s*/);
  return lines.map((line) => ({
    name,
    text: line.replace(/^(Bearer|Basic|Token) +/i, ""),
    evidence: lines.length > 1 ? "none" : evidence,
  }));
}

/** The tokens within a URL or an argument, most of which is no secret. */
function tokensIn(name: string, written: string): Candidate[] {
  const text = written.replace(VARIABLE, "$");
  const named = [
    ...Array.from(text.matchAll(URL_PASSWORD), ([, password = ""]) => password),
    ...Array.from(text.matchAll(NAMED_VALUE), ([, key = "", value = ""]) => (evidenceIn(key) === "name" ? value : "")),
  ];
  const isPath = text.includes("/") && !text.includes("://");
  const random = isPath ? [] : (text.replace(/(?<=[/@])[\w.-]+\.[a-z]+(?=[:/]|$)/, "").match(RANDOM_WORD) ?? []);
  return [
    ...named.flatMap((value) => [value, unescaped(value)]).map((text) => ({ name, text, evidence: "name" as const })),
    ...random.map((text) => ({ name, text, evidence: "none" as const })),
  ];
}

const unescaped = (text: string) => process.getBuiltinModule("node:querystring").unescape(text);
