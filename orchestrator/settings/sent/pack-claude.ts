import { join } from "node:path";
import { areHooksOff } from "../claude/settings.ts";
import { Findings } from "../findings.ts";
import type { Layer } from "../layers.ts";
import { readMcpFile } from "../mcp/mcp-file.ts";
import type { ClaudeSettings } from "../paths.ts";
import { foldersToProject } from "../source-folders.ts";
import type { Sender } from "./sender.ts";

/** The keys that restrict. Hooks travel as layers, and what `claudeMdExcludes` names is left out by the sender. */
const SENT_KEYS =
  /^(permissions|sandbox|skillOverrides|disableSkillShellExecution|(denied|allowed)McpServers|allowManaged(PermissionRules|McpServers)Only)$/i;

/** Those of Claude Code's settings that do not come with the project's files. */
export function packClaudeSettings(layers: Layer[], sender: Sender): ClaudeSettings[] {
  const { claude, project } = sender.where;
  const files = claude
    .filter(({ path, scope }) => !sender.isFoundThere(path, { inProject: scope !== "user" }))
    .map(({ path, values: written, ...file }) => {
      const values = Object.fromEntries(Object.entries(written).filter(([key]) => SENT_KEYS.test(key)));
      sender.refuseSecretIn(values, sender.name(path));
      sender.replaceIfLink(path);
      // In its folder there, since its rules' paths start from that.
      return { ...file, path: `${sender.place(path)} (sent)`, isSent: true as const, values };
    });
  // As a local file, these have a say on the project's hooks and servers, and none on the machine's.
  const values = {
    ...(areHooksOff(claude, true) && { disableAllHooks: true }),
    disabledMcpjsonServers: serversLeftOut(layers, sender),
  };
  const path = `${sender.place(join(project, ".claude", "settings.local.json"))} (sent)`;
  return [...files, { path, scope: "local", isSent: true, values }];
}

/** Those of `.mcp.json` that Claude Code has turned off, and that trust therefore does not cover. */
function serversLeftOut(layers: Layer[], { where }: Sender): string[] {
  const findings = new Findings();
  return foldersToProject(where).flatMap((folder) => {
    const path = join(folder, ".mcp.json");
    const file = where.isTrusted ? findings.orSkip(path, () => readMcpFile(path, findings)) : undefined;
    const kept = layers.find(({ source }) => source === path)?.values.mcpServers ?? {};
    return Object.keys(file?.layer.values.mcpServers ?? {}).filter((name) => !Object.hasOwn(kept, name));
  });
}
