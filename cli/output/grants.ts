import type { Grant } from "../../orchestrator/settings/grants.ts";
import { readHooks } from "../../orchestrator/settings/hooks/read-hooks.ts";
import { withoutLogins } from "../../orchestrator/settings/validate.ts";
import { isRecord } from "../../system/is-record.ts";
import { shownName } from "../../system/text/shown-name.ts";

/** By a grant's key. The others run a command. */
const MEANINGS: Record<string, string> = {
  providers: "send conversations and keys to",
  passEnv: "show tools the keys in",
  extensions: "run the code in",
  mcpServers: "start or connect to",
  packages: "use the package",
  env: "give commands the variables",
  link: "give the model what is in",
  import: "give the model what is in",
  "notify.url": "send notices, with agents' questions, to",
  pool: "send runs, with your files, to the pool at",
  shell: "give the model the output of",
};
const TOKEN_NAME = /key$|token|secret|passw|authorization|credential|cookie|(^|[_-])(pat|pass|auth)$/i;
const URL_LOGIN = /(?<=https?:\/\/)[^\s/@]+(?=@)|(?<=:\/\/[^\s/:@]*:)[^\s/@]+(?=@)/g;
const AUTHORIZATION = /(?<=\b(?:Bearer|Basic) )[\w.~+/=-]{8,}/g;

/** What each allows, with where that is written below it. */
export function describeGrants(grants: Grant[]): string[] {
  return grants.flatMap((grant) => {
    const { file, key, value } = grant;
    const [section = ""] = key.split(/\W/);
    const actions = hookActions(grant) ?? [
      `${MEANINGS[key] ?? MEANINGS[section] ?? "run"} ${JSON.stringify(value, withoutTokens)}`,
    ];
    const place = `    ${shownName(key)} in ${shownName(file)}`;
    return actions.length > 0 ? [...actions.map((action) => `  ${action}`), place] : [];
  });
}

/** Undefined for any other grant, and for hooks that are malformed, which are then shown as they are. */
function hookActions({ key, value }: Grant): string[] | undefined {
  if (!/^hooks(\.|$)|^agents\..*\.hooks$/.test(key)) return undefined;
  try {
    const written = key.startsWith("hooks.") ? { [key.slice("hooks.".length)]: value } : value;
    const events: unknown = typeof written === "string" ? JSON.parse(written) : written;
    if (!isRecord(events)) return undefined;
    return readHooks(events, () => {}).flatMap((hook) => {
      const when = `at ${hook.event}${hook.matcher ? ` on ${shownName(hook.matcher)}` : ""}`;
      return hook.obstacle === undefined ? `run, ${when}: ${shownName(hook.command)}` : [];
    });
  } catch {
    return undefined;
  }
}

/** A token may be written out among these. A `${VAR}` is shown, since that is what the server will be given. */
function withoutTokens(key: string, value: unknown): unknown {
  if (key === "database" && typeof value === "string") return withoutLogins(value);
  if (typeof value !== "string" || value.includes("${")) return value;
  return TOKEN_NAME.test(key) ? "…" : value.replace(URL_LOGIN, "…").replace(AUTHORIZATION, "…");
}
