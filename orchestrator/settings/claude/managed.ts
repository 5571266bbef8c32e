import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { ClaudeSettings } from "../paths.ts";
import { valueAt } from "../validate.ts";

export const MANAGED_FOLDER =
  process.platform === "darwin" ? "/Library/Application Support/ClaudeCode" : "/etc/claude-code";

/** An organisation's settings files for Claude Code, the weakest first. The first may not exist. */
export function managedFiles(folder: string): string[] {
  const parts = join(folder, "managed-settings.d");
  const names = existsSync(parts) ? readdirSync(parts).filter((name) => /^[^.].*\.json$/.test(name)) : [];
  return [join(folder, "managed-settings.json"), ...names.sort().map((name) => join(parts, name))];
}

export const MANAGED_SERVERS = "managed-mcp.json";

/** Whether the organisation has turned this on. No other file has a say in it. */
export const managedSwitch = (claude: ClaudeSettings[], key: string) =>
  claude.flatMap(({ isManaged, values }) => (isManaged ? (valueAt(values, key) ?? []) : [])).at(-1) === true;
