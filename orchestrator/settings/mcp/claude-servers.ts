import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { acceptableName } from "../../../protocol/mcp-server.ts";
import { UsageError } from "../../../system/errors.ts";
import { realPath } from "../../../system/real-path.ts";
import { decodeText } from "../../../system/text/decode.ts";
import { parseJson } from "../../../system/text/parse-json.ts";
import { inClaudeFile, objectOf } from "../claude/settings.ts";
import { isPresent } from "../files.ts";
import type { Findings } from "../findings.ts";
import { homeFolder, type Where } from "../paths.ts";
import { valueAt } from "../validate.ts";
import { type McpFile, mcpFileOf } from "./mcp-file.ts";

/** Claude Code keeps its history of every project in the same file. */
const MAX_STATE_BYTES = 128 * 1024 * 1024;

/** The user's and the local servers of `~/.claude.json`, and those of `.mcp.json` that Claude Code has not turned off. */
export function withClaudeServers(shared: McpFile[], where: Where, findings: Findings) {
  const { project, cwd, env, importFrom, claude } = where;
  const path = join(env.CLAUDE_CONFIG_DIR || homeFolder(env), ".claude.json");
  const read = () => inClaudeFile(path, () => readState(path));
  // It may turn off a server of `.mcp.json`, which must not start for lack of that.
  const mayRestrict = shared.length > 0 && where.isTrusted;
  const isRead = importFrom.own.includes("claude") && isPresent(path);
  const state = isRead ? (mayRestrict ? read() : findings.orSkip(path, read)) : undefined;
  const projects = inClaudeFile(path, () => objectOf(valueAt(state, "projects"), "projects"));
  // Its versions differ in whether a project is known by its root or by the working folder.
  const folders = new Set([project, cwd].flatMap((folder) => [folder, realPath(folder)]));
  const here = Array.from(folders, (folder) => ({ path, values: projects[folder] }));

  const serversIn = (values: unknown) =>
    inClaudeFile(path, () => objectOf(valueAt(values, "mcpServers"), "mcpServers"));
  const ownFile = (mcpServers: object): McpFile | undefined => {
    if (Object.keys(mcpServers).length === 0) return undefined;
    const { layer, errors } = mcpFileOf({ mcpServers }, path, findings);
    return { layer: { ...layer, folder: project, inProject: false }, errors };
  };
  const enabled = (file: McpFile | undefined) => without(file, "disabledMcpServers", here, findings);
  const offInPlugins = here
    .flatMap(({ values }) => inClaudeFile(path, () => namesAt(values, "disabledMcpServers")))
    .filter((name) => name.startsWith("plugin:"))
    .map((name) => ({ [acceptableName(name)]: { disabled: true } }));
  return {
    user: enabled(ownFile(serversIn(state))),
    shared: shared.flatMap(
      (file) => enabled(without(file, "disabledMcpjsonServers", [...claude, ...here], findings)) ?? [],
    ),
    local: enabled(ownFile(Object.assign({}, ...here.map(({ values }) => serversIn(values)), ...offInPlugins))),
  };
}

function readState(path: string): Record<string, unknown> {
  const stats = statSync(path);
  if (!stats.isFile() || stats.size > MAX_STATE_BYTES) throw new UsageError("It must be a file of at most 128 MB.");
  const state = parseJson(decodeText(readFileSync(path)).trim() || "{}");
  if (state === undefined) throw new UsageError("The file is not valid JSON.");
  return objectOf(state, "The content");
}

function without(
  file: McpFile | undefined,
  key: string,
  settings: { path: string; values: unknown }[],
  findings: Findings,
): McpFile | undefined {
  if (!file) return undefined;
  const { layer } = file;
  const [mcpServers, errors] = [{ ...layer.values.mcpServers }, { ...file.errors }];
  for (const { path, values } of settings) {
    for (const name of inClaudeFile(path, () => namesAt(values, key))) {
      if (Object.hasOwn(mcpServers, name) || Object.hasOwn(errors, name))
        findings.drop(layer.source, `the MCP server ${name}: ${key} in ${path} turns it off`);
      delete mcpServers[name];
      delete errors[name];
    }
  }
  return { layer: { ...layer, values: { mcpServers } }, errors };
}

function namesAt(values: unknown, key: string): string[] {
  const names = valueAt(values, key) ?? [];
  if (Array.isArray(names) && names.every((name) => typeof name === "string")) return names;
  throw new UsageError(`${key} must be a list of names.`);
}
