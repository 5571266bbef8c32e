import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Secrets } from "../../protocol/secrets.ts";
import type { Layer } from "./layers.ts";
import { candidatesInLogins } from "./mcp/logins.ts";
import { storeFolder } from "./paths.ts";
import { isPlain } from "./plain-values.ts";
import { candidatesInSettings, candidatesInVariables } from "./secret-candidates.ts";

interface Sources {
  cwd: string;
  env: NodeJS.ProcessEnv;
  commandEnv?: NodeJS.ProcessEnv;
  keyVariables: string[];
  layers?: Layer[];
}

/** The one list of values that are kept from models and from everything that Brood stores or sends. */
export function secretsOf({ cwd, env, commandEnv, keyVariables, layers = [] }: Sources): Secrets {
  const environments = commandEnv ? [commandEnv, env] : [env];
  const isPath = (text: string) =>
    [cwd, storeFolder(env)].some((path) => path.includes(text)) || existsSync(resolve(cwd, text));
  const found = environments
    .flatMap((each) => [
      ...candidatesInVariables(each, keyVariables),
      ...layers.flatMap((layer) => candidatesInSettings(layer, each)),
    ])
    .concat(candidatesInLogins(env))
    .filter(({ text, evidence }) => !isPlain(text, evidence) && !isPath(text));

  const secrets: Secrets = {};
  for (const { name: written, text } of found) {
    for (const value of spellingsOf(text)) {
      if (Object.values(secrets).includes(value)) continue;
      // A placeholder that is a variable's name stands for all of that variable.
      const stem = written.replace(/\W/g, "_");
      const isFree = (name: string) =>
        !(name in secrets) && environments.every((each) => (each[name]?.trim() ?? value) === value);
      let name = stem;
      for (let count = 1; !isFree(name); count++) name = `${stem}_${count}`;
      secrets[name] = value;
    }
  }
  return secrets;
}

/** As it is, and as JSON, `export -p` and `set` print it. */
const spellingsOf = (text: string) => [
  text,
  JSON.stringify(text).slice(1, -1),
  text.replace(/["$\\`]/g, "\\$&"),
  text.replaceAll("'", "'\\''"),
];
