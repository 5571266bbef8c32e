import { basename } from "node:path";
import { distance } from "fastest-levenshtein";
import { EFFORTS } from "../../../protocol/effort.ts";
import { messageOf, UsageError, within } from "../../../system/errors.ts";
import { clipLine } from "../../../system/text/clip.ts";
import { markdownFiles, readText } from "../files.ts";
import type { Findings } from "../findings.ts";
import { Fields, splitFrontMatter } from "../front-matter.ts";
import { checkLinks } from "../links.ts";
import { foldersOf, type Where } from "../paths.ts";
import { AgentEntry } from "../settings-file.ts";
import { isMap, validate } from "../validate.ts";
import { guessAt } from "./broken-agent-file.ts";
import { READING_TOOLS } from "./tool-names.ts";

export interface AgentFile {
  name: string;
  path: string;
  inProject: boolean;
  /** Its tools still have the names that the file gives them. */
  entry: AgentEntry;
  /** The most that it may have, when the file restricts it in a way that Brood cannot follow. */
  toolCeiling?: string[];
  /** Why it cannot be read. */
  problem?: string;
}

type Drop = (what: string) => void;

const TOOL_KEYS = ["tools", "allowedTools", "disallowedTools", "excludeTools", "permissionMode"];
const RESTRICTING_KEYS = [
  ...TOOL_KEYS,
  "permissions",
  "readOnly",
  "verify",
  "isolation",
  "runtime",
  "model",
  "maxTurns",
];
const OWN_KEYS = ["name", ...Object.keys(AgentEntry.properties).filter((key) => key !== "prompt")];
const CLAUDE_CODE_KEYS = ["maxTurns", "hooks", "readOnly"];
const PI_KEYS = [
  "thinking",
  "fallbackModels",
  "timeoutMs",
  "toolTimeoutMs",
  "allowedAgents",
  "maxSubagentDepth",
  "permission",
  "runner",
  "launcher",
];
/** Of no use to Brood, but common enough to be told from a line of a description. */
const UNUSED_KEYS = ["color", "skills", "memory", "background", "mcpServers"];

/** The project's agent files, then the user's. Any of them may restrict the lead, so no folder is passed over. */
export function readAgentFiles(where: Where, findings: Findings): AgentFile[] {
  return foldersOf("agents", where).flatMap(({ path: folder, inProject }) =>
    markdownFiles(folder, { orSkip: within }).flatMap((path): AgentFile[] => {
      let isAllowed = false;
      try {
        if (inProject) checkLinks(path, where);
        isAllowed = true;
        const agent = readAgentFile(path, (what) => findings.drop(path, what));
        return agent ? [{ ...agent, path, inProject }] : [];
      } catch (error) {
        const { names, verify } = guessAt(isAllowed ? path : undefined, stemOf(path));
        return names.map((name) => ({
          name,
          path,
          inProject,
          entry: { prompt: "", verify },
          problem: messageOf(error),
        }));
      }
    }),
  );
}

const stemOf = (path: string) => basename(path).replace(/(\.agent)?\.md$/i, "");

function readAgentFile(path: string, drop: Drop): Omit<AgentFile, "path" | "inProject"> | undefined {
  const { head, body } = splitFrontMatter(readText(path));
  if (head === undefined) {
    if (!/^(readme|agents|claude)\./i.test(basename(path)))
      throw new UsageError(
        "The file has no front matter. An agent file starts with its keys between two lines of ---.",
      );
    drop("the whole file: it is not an agent");
    return undefined;
  }
  const fields = new Fields(head, [...TOOL_KEYS, ...OWN_KEYS, ...CLAUDE_CODE_KEYS, ...PI_KEYS, ...UNUSED_KEYS]);
  checkKeys(fields, drop);
  const { toolCeiling, ...tools } = toolsOf(fields, drop);
  const entry = validate(AgentEntry, {
    description: fields.text("description") ?? clipLine(body, 100),
    prompt: body,
    runtime: fields.text("runtime"),
    isolation:
      fields
        .text("isolation")
        ?.toLowerCase()
        .replace(/^(none|false)$/, "") || undefined,
    verify: fields.text("verify"),
    permissions: fields.get("permissions"),
    ...tools,
    ...modelOf(fields, drop),
    ...limitsOf(fields),
  });
  return {
    name: clipLine(fields.text("name") ?? stemOf(path), 100),
    entry,
    toolCeiling,
  };
}

function checkKeys(fields: Fields, drop: Drop): void {
  for (const key of ["runner", "launcher"].filter((key) => fields.get(key)))
    throw new UsageError(`Brood cannot start its ${key}. Use "runtime", with one of the settings' runtimes.`);
  // Dropping a misspelt `tools` would give the agent every tool. Other programs do have `mode` and `models`.
  for (const key of fields.others.filter((key) => !/^(mode|models)$/i.test(key))) {
    const meant = RESTRICTING_KEYS.find((valid) => isSlipFor(valid, key));
    if (meant) throw new UsageError(`Unknown key "${key}". Did you mean "${meant}"?`);
    if (/^(deny|denied|forbid|blocked|sandbox|restrict)|.tools$/i.test(key))
      throw new UsageError(`Brood cannot enforce the key "${key}". Use tools, disallowedTools or permissions.`);
  }
  const unused = [...UNUSED_KEYS.filter((key) => fields.get(key) !== undefined), ...fields.others];
  if (unused.length > 0) drop(`${unused.length > 1 ? "the keys" : "the key"} ${unused.join(", ")}`);
}

function isSlipFor(valid: string, written: string): boolean {
  const [meant, typed] = [valid.toLowerCase(), written.toLowerCase()];
  const letters = (word: string) => [...word].sort().join();
  return distance(meant, typed) <= (meant.length > 6 ? 2 : 1) || letters(meant) === letters(typed);
}

function toolsOf(fields: Fields, drop: Drop) {
  const tools = fields.list("tools") ?? fields.list("allowedTools");
  const disallowedTools = ["disallowedTools", "excludeTools"].flatMap((key) => fields.list(key) ?? []);
  const fence = ["allowedAgents", "maxSubagentDepth"].find((key) => fields.get(key) !== undefined);
  if (fence) {
    drop(`delegation: Brood cannot enforce ${fence}`);
    disallowedTools.push("delegate", "agents");
  }
  const guard =
    (isSlipFor("plan", fields.text("permissionMode") ?? "") && "permissionMode is plan") ||
    (/^read.?only$/i.test(fields.text("permissionMode") ?? "") && "it is read-only") ||
    (!/^(false|no|off|0)$/i.test(fields.text("readOnly") ?? "no") && "it is read-only") ||
    (/PreToolUse/i.test(fields.text("hooks") ?? "") && "Brood does not run its PreToolUse hook") ||
    (fields.text("permission") && "Brood cannot enforce its permission key");
  if (guard) drop(`every tool that does more than read: ${guard}`);
  const hasAll = /^(\*|all|all tools|inherit)$/i.test(tools?.join(" ") ?? "") || tools?.includes("*");
  return { tools: hasAll ? undefined : tools, disallowedTools, toolCeiling: guard ? READING_TOOLS : undefined };
}

function modelOf(fields: Fields, drop: Drop) {
  const { model, level } = splitLevel(fields.text("model") ?? "inherit");
  const wanted = (fields.text("effort") ?? level ?? fields.text("thinking"))
    ?.toLowerCase()
    .replace(/^(off|false)$/, "none");
  const effort = EFFORTS.find((name) => name === wanted);
  if (wanted && !effort) drop(`the effort ${wanted}: it is none of ${EFFORTS.join(", ")}`);
  return { model: model.toLowerCase() === "inherit" ? undefined : model, effort };
}

/** Other programs' keys, put into Brood's sections. What is wrong with either is left for validation to name. */
function limitsOf(fields: Fields) {
  const section = (key: string, more: object) => {
    const own = fields.get(key) ?? {};
    return isMap(own) ? { ...more, ...own } : own;
  };
  const [turns, agent, tool] = ["maxTurns", "timeoutMs", "toolTimeoutMs"].map((key) => fields.text(key));
  return {
    limits: section("limits", { turns: Number(turns) || turns }),
    timeouts: section("timeouts", { agent: agent && `${agent}ms`, tool: tool && `${tool}ms` }),
    retry: section("retry", { fallbackModels: fields.list("fallbackModels")?.map((name) => splitLevel(name).model) }),
  };
}

/** Pi writes `provider/id:level`, and Claude Code `sonnet[1m]`. Ollama's `qwen3:8b` has no level. */
function splitLevel(written: string): { model: string; level?: string } {
  const [, model = written, level] = new RegExp(`^(.+):(off|${EFFORTS.join("|")})$`, "i").exec(written) ?? [];
  return { model: model.replace(/\[\w+\]$/, ""), level };
}
