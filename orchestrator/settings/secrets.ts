import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Secrets } from "../../protocol/secrets.ts";
import { storeFolder } from "../journal/store.ts";
import type { Layer } from "./layers.ts";
import { VARIABLE } from "./mcp-servers.ts";

const SECRET_VARIABLE = /(KEY|TOKEN|SECRET|PASSWORD)$/i;
/** In the settings, a name has to say less to be taken at its word. */
const SECRET_NAME = /key|token|secret|passw|auth|cookie|credential|(^|[_-])(pat|pass|sig)$/i;
/** Shorter texts turn up in ordinary files. A value whose name does not call it a secret may be a region or a locale. */
const MIN_LENGTH = { named: 7, unnamed: 16 };

/** A name for a value, the value, and whether anything says that it is a secret. */
type Candidate = [name: string, text: string, isNamed: boolean];

interface Sources {
  cwd: string;
  env: NodeJS.ProcessEnv;
  keyVariables: string[];
  layers?: Layer[];
}

/** The one list of values that are kept from models and from everything that Brood stores or sends. */
export function secretsOf({ cwd, env, keyVariables, layers = [] }: Sources): Secrets {
  const variables = Object.entries(env).flatMap(([name, text = ""]): Candidate[] => {
    if (name.endsWith("_HEADERS")) return headersIn(text).map((value) => [name, value, true]);
    const isSecret = keyVariables.includes(name) || SECRET_VARIABLE.test(name);
    return isSecret ? [[name, text, true]] : passwordIn(name, text);
  });
  const candidates = [...variables, ...layers.flatMap((layer) => candidatesIn(layer, env))];
  const isPath = (text: string) =>
    [cwd, storeFolder(env)].some((path) => path.includes(text)) || existsSync(resolve(cwd, text));

  const secrets: Secrets = {};
  for (const [written, text, isNamed] of candidates) {
    for (const part of secretPartsOf(text.trim(), isNamed)) {
      if (isPlain(part) || isPath(part) || Object.values(secrets).includes(part)) continue;
      // A placeholder that is a variable's name stands for all of that variable.
      const stem = written.replace(/\W/g, "_");
      const isFree = (name: string) => !(name in secrets) && (env[name]?.trim() ?? part) === part;
      let name = stem;
      for (let count = 1; !isFree(name); count++) name = `${stem}_${count}`;
      secrets[name] = part;
    }
  }
  return secrets;
}

/** What is written in the settings or expanded into them, wherever a token can go. */
function candidatesIn({ values }: Layer, env: NodeJS.ProcessEnv): Candidate[] {
  const expanded = (name: string, written: unknown, isNamed: boolean): Candidate[] => {
    const text = String(written);
    const variables = [...text.matchAll(VARIABLE)];
    if (variables.length === 0) return [[name, text, isNamed]];
    return variables.map(([, variable = "", otherwise = ""]) => [
      variable,
      env[variable] || otherwise,
      isNamed || SECRET_NAME.test(variable),
    ]);
  };
  const inWords = (name: string, words: unknown[]) =>
    words.map(String).flatMap((word, at, all) => {
      const [, flag = all[at - 1]?.match(/^-.*/)?.[0] ?? "", value = word] = /^([\w-]+)(?:=|: )(.*)/s.exec(word) ?? [];
      const isNamed = SECRET_NAME.test(flag);
      return isNamed || value.includes("://") ? expanded(nameFor(name, "token"), value, isNamed) : [];
    });
  return [
    ...Object.entries(values.mcpServers ?? {}).flatMap(([server, { env = {}, headers = {}, url, args = [] }]) => [
      ...Object.entries(env).flatMap(([key, value]) => expanded(nameFor(server, key), value, SECRET_NAME.test(key))),
      ...Object.entries(headers).flatMap(([key, value]) => expanded(nameFor(server, key), value, true)),
      ...(url ? expanded(nameFor(server, "token"), url, false) : []),
      ...inWords(server, args),
    ]),
    ...Object.entries(values.runtimes ?? {}).flatMap(([name, { command }]) => inWords(name, command)),
    ...Object.entries(values.providers ?? {}).flatMap(([name, { baseUrl }]) => inWords(name, [baseUrl])),
  ];
}

const nameFor = (owner: string, key: string) => `${owner}_${key}`.toUpperCase().replace(/^(\w+_)\1/, "$1");

/** OpenTelemetry's `a=1,b=2` with escapes, or one `Name: value` a line. */
function headersIn(text: string): string[] {
  const values = text.split(/[,\n]/).map((header) => header.replace(/^[^=:]*[=:]/, ""));
  return values.flatMap((value) => [unescaped(value), value.replace(/^\w+%20/, "")]);
}

function passwordIn(name: string, text: string): Candidate[] {
  const password = text.includes("@") && URL.parse(text)?.password;
  return password ? [[name, password, true]] : [];
}

/** The parts of a value that are worth anything alone, and so might be shown alone. */
function secretPartsOf(text: string, isNamed: boolean): string[] {
  const url = URL.parse(text);
  if (url?.host) {
    const named = Array.from(url.searchParams, ([key, value]) => (SECRET_NAME.test(key) ? value : ""));
    const random = text.slice(url.origin.length).match(/(?<![\w-])(?=[\w-]*\d)[\w-]{20,}/g) ?? [];
    return [url.password, unescaped(url.password), ...named, ...random].filter(
      ({ length }) => length >= MIN_LENGTH.named,
    );
  }
  const lines = text.split(/\s*\n\s*/).map((line) => line.replace(/^(Bearer|Basic|Token) +/i, ""));
  return lines.filter(({ length }) => length >= MIN_LENGTH[isNamed && lines.length === 1 ? "named" : "unnamed"]);
}

const WORD = "(?:\\p{Lu}?\\p{Ll}{1,20}|\\p{Lu}{1,12})";
const PLAIN = [
  new RegExp(`^${WORD}(?:[-_. ]${WORD})?$`, "u"),
  /^[\d\s.,:+-]+$|^[A-Z]+(_[A-Z]+)+$/,
  /^--|^[\w.+-]+@[a-z][\w-]*\.[a-z.]+$/,
  // Base64 has slashes too, but mixes its letter cases between them.
  /^(?=.*\/)(?:(?:^|\/)(?:~|[A-Z]?[a-z\d._ -]{0,30}|[A-Z._-]{1,30}))+$/,
];

/** One or two words, a number, a variable's name, an option, a mail address or a path. */
const isPlain = (text: string) => text.length < 500 && PLAIN.some((form) => form.test(text));

const unescaped = (text: string) => process.getBuiltinModule("node:querystring").unescape(text);
