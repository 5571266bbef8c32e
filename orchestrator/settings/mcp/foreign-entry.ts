import { UsageError } from "../../../system/errors.ts";
import { isRecord } from "../../../system/is-record.ts";
import { validate, valueAt } from "../validate.ts";
import { McpEntry, OAuthEntry } from "./entry.ts";

/** These limit a server's tools, so the server cannot start without them. */
const FENCE = /^(include|exclude|disabled|enabled|allowed)_?tools$/i;
const TRANSLATED = ["enabled", "alwaysLoad"];
/** By the key in lower case. */
const REASONS = new Map([
  ["timeout", "timeouts.tool limits a call"],
  ["protocol", "Brood negotiates the revision"],
  ["headershelper", "Brood runs no command for headers. Name a variable in headers, or use `brood login`"],
  ["auth", "Brood cannot use Pi's logins. Name a variable in headers, or use `brood login`"],
  ["oauth.clientregistration", "Brood registers a client unless there is a clientId"],
]);

export type DropKey = (key: string, reason: string) => void;

/** A server as another program's file has it, in Brood's keys. Throws if it cannot be used. */
export function entryOf(written: unknown, drop: DropKey): McpEntry {
  if (!isRecord(written)) return validate(McpEntry, written);
  const fence = Object.keys(written).find((key) => FENCE.test(key) && `${written[key]}`);
  if (fence) throw new UsageError(`Brood cannot enforce its ${fence}. Use a deny rule, such as mcp__SERVER__TOOL.`);

  const keys = [...Object.keys(McpEntry.properties), ...TRANSLATED];
  const { enabled, alwaysLoad, ...entry } = picked(written, keys, "", drop);
  if (enabled !== undefined && typeof enabled !== "boolean") throw new UsageError("enabled must be true or false.");
  if (enabled === false) entry.disabled = true;
  if (alwaysLoad === true) entry.exposure ??= "direct";
  if (typeof entry.type === "string") entry.type = entry.type.toLowerCase();
  if (entry.exposure) entry.exposure = exposureOf(entry.exposure);
  if (isRecord(entry.toolExposure))
    entry.toolExposure = Object.fromEntries(Object.entries(entry.toolExposure).map(([k, v]) => [k, exposureOf(v)]));
  if (isRecord(entry.oauth)) entry.oauth = picked(entry.oauth, Object.keys(OAuthEntry.properties), "oauth.", drop);
  return validate(McpEntry, entry);
}

const exposureOf = (written: unknown) => (written === "codemode-deferred" ? "codemode" : written);

/** The values of `keys`, in whatever letter case they were typed. */
function picked(map: Record<string, unknown>, keys: string[], prefix: string, drop: DropKey): Record<string, unknown> {
  for (const key of Object.keys(map)) {
    if (keys.some((known) => known.toLowerCase() === key.toLowerCase())) continue;
    drop(prefix + key, REASONS.get((prefix + key).toLowerCase()) ?? "Brood has no such setting");
  }
  return Object.fromEntries(keys.map((key) => [key, valueAt(map, key)]).filter(([, value]) => value !== undefined));
}
