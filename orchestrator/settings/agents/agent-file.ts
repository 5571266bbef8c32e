import { basename } from "node:path";
import { EFFORTS } from "../../../protocol/effort.ts";
import { messageOf, UsageError, within } from "../../../system/errors.ts";
import { isRecord } from "../../../system/is-record.ts";
import { clipLine } from "../../../system/text/clip.ts";
import { checkSource } from "../admission.ts";
import { markdownFiles, readText } from "../files.ts";
import type { Drop, Findings } from "../findings.ts";
import { type Fields, splitFrontMatter } from "../front-matter.ts";
import type { Package, Side, SourceFolder, Where } from "../paths.ts";
import { AgentEntry } from "../settings-file.ts";
import { validate } from "../validate.ts";
import { fillVariables } from "../variables.ts";
import { isSlipFor, readFields, sectionOf } from "./agent-keys.ts";
import { guessAt } from "./broken-agent-file.ts";
import { READING_TOOLS } from "./tool-names.ts";

export interface AgentFile extends Omit<SourceFolder, "inline">, Side {
  name: string;
  /** Its tools still have the names that the file gives them. */
  entry: AgentEntry;
  /** The most that it may have, when the file restricts it in a way that Brood cannot follow. */
  toolCeiling?: string[];
  /** Whether it has `permissionMode: dontAsk`, and so may do only what an `allow` rule covers. */
  isDontAsk?: boolean;
  /** Why it cannot be read. */
  problem?: string;
}

/** The project's agent files, then the user's. Any of them may restrict the lead, so no folder is passed over. */
export function readAgentFiles(where: Where, findings: Findings): AgentFile[] {
  return where.folders.agents.flatMap(({ path: folder, inProject, base, package: from }) =>
    markdownFiles(folder, { orSkip: within }).flatMap((path): AgentFile[] => {
      const source = { path, inProject, base, package: from };
      const named = (name: string) => ({ name: from ? `${from.name}:${name}` : name, ...source });
      let isAllowed = false;
      try {
        checkSource(source, where);
        isAllowed = true;
        const agent = readAgentFile(path, from, (what) => findings.drop(path, what));
        return agent ? [{ ...agent, ...named(agent.name) }] : [];
      } catch (error) {
        const { names, ...granted } = guessAt(isAllowed ? path : undefined, stemOf(path));
        return names.map((name) => ({ ...named(name), entry: { prompt: "", ...granted }, problem: messageOf(error) }));
      }
    }),
  );
}

const stemOf = (path: string) => basename(path).replace(/(\.agent)?\.md$/i, "");

function readAgentFile(path: string, from: Package | undefined, drop: Drop) {
  const { head, body } = splitFrontMatter(readText(path));
  if (head === undefined) {
    if (!/^(readme|agents|claude)\./i.test(basename(path)))
      throw new UsageError(
        "The file has no front matter. An agent file starts with its keys between two lines of ---.",
      );
    drop("the whole file: it is not an agent");
    return undefined;
  }
  const fields = readFields(head, drop);
  const filled = (text?: string) => text && fillVariables(text, from?.variables);
  const { tools, disallowedTools, ...bounds } = toolsOf(fields, drop);
  const skills = ["skills", "skill"].flatMap((key) => fields.list(key) ?? []);
  const entry = validate(AgentEntry, {
    description: filled(fields.text("description") ?? clipLine(body, 100)),
    prompt: filled(body),
    runtime: fields.text("runtime"),
    isolation:
      fields
        .text("isolation")
        ?.toLowerCase()
        .replace(/^(none|false)$/, "") || undefined,
    verify: filled(fields.text("verify")),
    permissions: sectionOf(fields, "permissions"),
    hooks: /^(\[\]|\{\})?$/.test(fields.text("hooks") ?? "") ? undefined : fields.get("hooks"),
    skills: skills.length > 0 ? skills : undefined,
    tools: tools?.map(filled),
    disallowedTools: disallowedTools.map(filled),
    ...modelOf(fields, drop),
    ...limitsOf(fields),
  });
  return {
    name: clipLine(fields.text("name") ?? stemOf(path), 100),
    entry,
    ...bounds,
  };
}

function toolsOf(fields: Fields, drop: Drop) {
  const tools = fields.list("tools") ?? fields.list("allowedTools");
  if (fields.list("tools") && fields.list("allowedTools")) drop("the key allowedTools: tools wins");
  const disallowedTools = ["disallowedTools", "excludeTools"].flatMap((key) => fields.list(key) ?? []);
  const fence = ["allowedAgents", "maxSubagentDepth"].find((key) => fields.get(key) !== undefined);
  if (fence) {
    drop(`delegation: Brood cannot enforce ${fence}. Agent(a, b) in tools names the agents that it may start`);
    disallowedTools.push("delegate", "agents");
  }
  const mode = fields.text("permissionMode") ?? "";
  const modeGuard =
    (isSlipFor("plan", mode) && "permissionMode is plan") || (/^read.?only$/i.test(mode) && "it is read-only");
  const isDontAsk = isSlipFor("dontAsk", mode);
  if (mode && !modeGuard && !isDontAsk)
    drop(`permissionMode ${mode}: in Brood the rules alone say which calls need approval`);
  const guard =
    modeGuard ||
    (!/^(false|no|off|0)$/i.test(fields.text("readOnly") ?? "no") && "it is read-only") ||
    (fields.text("permission") && "Brood cannot enforce its permission key");
  if (guard) drop(`every tool that does more than read files: ${guard}`);
  const hasAll = /^(\*|all|all tools|inherit)$/i.test(tools?.join(" ") ?? "") || tools?.includes("*");
  return {
    tools: hasAll ? undefined : tools,
    disallowedTools,
    toolCeiling: guard ? READING_TOOLS : undefined,
    isDontAsk,
  };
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
  const section = (key: "limits" | "timeouts" | "retry", more: object) => {
    const own = sectionOf(fields, key) ?? {};
    return isRecord(own) ? { ...more, ...own } : own;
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
