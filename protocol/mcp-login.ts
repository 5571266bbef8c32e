import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { AuthorizationServerMetadata, OAuthClientInformationMixed } from "@modelcontextprotocol/client";
import { lockExclusively } from "../system/database.ts";
import { isRecord } from "../system/is-record.ts";
import { parseJson } from "../system/text/parse-json.ts";
import { writeWholeSync } from "../system/write-whole.ts";
import type { Secrets } from "./secrets.ts";

/** Longer than any holder takes. */
const LOCK_MS = 25_000;
const RETRY_MS = 25;
/** A shorter text turns up in ordinary results. */
const MIN_TOKEN = 7;

/** The file that `brood login` writes for one server, and that workers read and renew. */
export interface Login {
  grant?: Grant;
  /** What the server has asked a run for, which the next login must ask for too. */
  wanted?: { scope?: string; resourceMetadataUrl?: string };
}

/** The tokens, with all that renewing them takes. So they never go to an address that the server names later. */
export interface Grant {
  accessToken: string;
  refreshToken?: string;
  /** In epoch milliseconds. */
  expiresAt?: number;
  scope?: string;
  issuer: string;
  metadata?: AuthorizationServerMetadata;
  client: OAuthClientInformationMixed;
  resource?: string;
}

/** A file that is missing or damaged is no login, and logging in replaces it. */
export function readLogin(file: string): Login {
  try {
    const login = parseJson(readFileSync(file, "utf8"));
    return isRecord(login) ? login : {};
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return {};
    throw error;
  }
}

/** One process at a time, of any run: a refresh token that is used twice may end the whole login. */
export async function changeLogin(file: string, change: (login: Login) => Promise<Login> | Login): Promise<Login> {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const release = await lock(`${file}.lock`);
  try {
    const before = readLogin(file);
    const after = await change(before);
    if (after === before) return after;
    writeWholeSync(file, JSON.stringify(after), { mode: 0o600, flush: true });
    return after;
  } finally {
    release();
  }
}

export function tokensOf(answer: { access_token: string; refresh_token?: string; expires_in?: number }) {
  const { access_token: accessToken, refresh_token: refreshToken, expires_in: seconds } = answer;
  return { accessToken, refreshToken, expiresAt: seconds ? Date.now() + seconds * 1000 : undefined };
}

export const secretsInLogin = ({ grant }: Login) =>
  [grant?.accessToken, grant?.refreshToken, grant?.client?.client_secret].filter((text) => typeof text === "string");

export const loginsIn = (store: string) => join(store, "logins");

/**
 * Adds the tokens that the logins hold now, and gives `secrets` back. Any agent of any run may renew one at any time,
 * and a command that reads one login can read them all.
 */
export function withLoginTokens(secrets: Secrets, folder: string): Secrets {
  const files = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
  for (const token of files.flatMap((name) => secretsInLogin(readLogin(join(folder, name))))) {
    if (token.length >= MIN_TOKEN && !Object.values(secrets).includes(token))
      secrets[`MCP_LOGIN_TOKEN_${Object.keys(secrets).length}`] = token;
  }
  return secrets;
}

async function lock(path: string): Promise<() => void> {
  for (let waited = 0; waited < LOCK_MS; waited += RETRY_MS) {
    const release = lockExclusively(path, 0);
    if (release) return release;
    await sleep(RETRY_MS);
  }
  throw new Error(`Another process holds ${path}.`);
}
