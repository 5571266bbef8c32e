import { hash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { loginsIn, readLogin, secretsInLogin } from "../../../protocol/mcp-login.ts";
import { storeFolder } from "../paths.ts";
import type { Candidate } from "../secret-candidates.ts";

/** In the store, which the sandbox hides. */
export const loginsFolder = (env: NodeJS.ProcessEnv) => loginsIn(storeFolder(env));

/** By the address too, so that an entry of the same name which leads elsewhere gets no token. */
export const loginFile = (name: string, url: string, env: NodeJS.ProcessEnv) =>
  join(loginsFolder(env), `${hash("sha256", `${name}\0${new URL(url).href}`)}.json`);

/** Those of every login, since a command that reads one can read them all. */
export function candidatesInLogins(env: NodeJS.ProcessEnv): Candidate[] {
  const folder = loginsFolder(env);
  return (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => name.endsWith(".json"))
    .flatMap((name) => secretsInLogin(readLogin(join(folder, name))))
    .map((text) => ({ name: "MCP_LOGIN_TOKEN", text, evidence: "name" }));
}
