import { basename } from "node:path";
import { clipLine } from "../../protocol/clip.ts";
import { UsageError } from "../../protocol/errors.ts";
import { AgentEntry, EFFORTS } from "../../protocol/settings-file.ts";
import { markdownFiles, readText } from "./files.ts";
import type { Findings } from "./findings.ts";
import { plainKey, splitFrontMatter, textOf } from "./front-matter.ts";
import { checkRules } from "./layers.ts";
import { nearest } from "./nearest.ts";
import { foldersOf, type Where } from "./places.ts";
import { READING_TOOLS } from "./tool-names.ts";
import { isMap, validate } from "./validate.ts";

export interface AgentFile {
  name: string;
  path: string;
  inProject: boolean;
  /** Its tools still have the names that the file gives them. */
  entry: AgentEntry;
  /** The most that it may have, when the file restricts it in a way that Brood cannot follow. */
  toolCeiling?: string[];
}

const RESTRICTING = ["tools", "allowedTools", "disallowedTools", "excludeTools", "permissionMode", "permissions"];
const READ = [
  ...Object.keys(AgentEntry.properties).filter((key) => key !== "prompt"),
  ...RESTRICTING,
  ...["name", "maxTurns", "thinking", "fallbackModels", "hooks", "permission", "runner"],
].map(plainKey);
/** Not read, but common enough to be told from a line of a description. */
const UNREAD = ["color", "skills", "memory", "background", "mcpservers"];

/** The project's agent files, then the user's. */
export function readAgentFiles(where: Where, findings: Findings): AgentFile[] {
  return foldersOf("agents", where).flatMap(({ path: folder, inProject }) =>
    markdownFiles(folder, findings).flatMap((path) => {
      const agent = findings.orSkip(path, () => readAgentFile(path, (what) => findings.drop(path, what)));
      return agent ? [{ ...agent, path, inProject }] : [];
    }),
  );
}

function readAgentFile(path: string, drop: (what: string) => void): Omit<AgentFile, "path" | "inProject"> | undefined {
  const { fields, body } = splitFrontMatter(readText(path), [...READ, ...UNREAD]);
  if (!fields) {
    if (!/^(readme|agents|claude)\./i.test(basename(path)))
      throw new UsageError("It has no front matter. An agent file starts with a description between two lines of ---.");
    drop("the file: it is not an agent");
    return undefined;
  }
  const field = (key: string) => fields.get(plainKey(key))?.value;
  const text = (key: string) => textOf(field(key)) || undefined;
  const list = (...keys: string[]) =>
    keys.some((key) => field(key) !== undefined) ? keys.flatMap((key) => listOf(key, field(key))) : undefined;

  for (const [plain, { key }] of fields) {
    if (READ.includes(plain)) continue;
    const meant = nearest(key, RESTRICTING);
    if (meant && Math.abs(meant.length - plain.length) <= 1)
      throw new UsageError(`Unknown key "${key}". Did you mean "${meant}"?`);
    drop(`the key ${key}`);
  }
  if (field("runner")) throw new UsageError('Brood has no "runner". Use "runtime", with a key of runtimes.');

  const { model, level } = splitLevel(text("model") ?? "inherit");
  const wanted = (text("effort") ?? text("thinking") ?? level)?.toLowerCase().replace(/^(off|false)$/, "none");
  const effort = EFFORTS.find((name) => name === wanted);
  if (wanted && !effort) drop(`the effort ${wanted}`);
  const tools = list("tools") ?? list("allowedTools");
  const turns = text("maxTurns");
  const fallbackModels = list("fallbackModels")?.map((name) => splitLevel(name).model);

  const entry = validate(AgentEntry, {
    description: text("description") ?? clipLine(body, 100),
    prompt: body,
    tools: tools?.includes("*") ? undefined : tools,
    disallowedTools: list("disallowedTools", "excludeTools"),
    model: model.toLowerCase() === "inherit" ? undefined : model,
    effort,
    runtime: text("runtime"),
    isolation:
      text("isolation")
        ?.toLowerCase()
        .replace(/^(none|false)$/, "") || undefined,
    verify: text("verify"),
    limits: turns ? { turns: Number(turns) || turns } : field("limits"),
    timeouts: field("timeouts"),
    retry: fallbackModels ? Object.assign({ fallbackModels }, field("retry")) : field("retry"),
    permissions: field("permissions"),
  });
  checkRules(entry.permissions);

  const guard =
    (text("permissionMode")?.toLowerCase() === "plan" && "permissionMode: plan") ||
    (/PreToolUse/i.test(text("hooks") ?? "") && "a PreToolUse hook, which Brood does not run") ||
    (text("permission") && "a permission key, which Brood does not read");
  if (guard) drop(`every tool that does more than read: the file has ${guard}`);
  const name = clipLine(text("name") ?? basename(path).replace(/(\.agent)?\.md$/i, ""), 100);
  return { name, entry, toolCeiling: guard ? READING_TOOLS : undefined };
}

/** From a list or a line, with commas or spaces between its items. `Agent(a, b)` is one item. */
function listOf(key: string, value: unknown): string[] {
  if (isMap(value)) throw new UsageError(`${key} must be a list of names, not a map.`);
  const line = Array.isArray(value) ? value.map(textOf).join(",") : textOf(value);
  const items = line.match(/[^\s,;()[\]"'`]+(?: ?\([^)]*\)?)?/g) ?? [];
  return items.filter((item) => item !== "-");
}

/** Pi writes `provider/id:level`, and Claude Code `sonnet[1m]`. Ollama's `qwen3:8b` has no level. */
function splitLevel(written: string): { model: string; level?: string } {
  const [, model = written, level] = new RegExp(`^(.+):(off|${EFFORTS.join("|")})$`, "i").exec(written) ?? [];
  return { model: model.replace(/\[\w+\]$/, ""), level };
}
