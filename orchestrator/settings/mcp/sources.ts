import { join } from "node:path";
import { within } from "../../../system/errors.ts";
import type { Findings } from "../findings.ts";
import type { Layer } from "../layers.ts";
import type { Where } from "../paths.ts";
import { withClaudeServers } from "./claude-servers.ts";
import { type McpFile, readMcpFile } from "./mcp-file.ts";
import { readPiServers } from "./pi-servers.ts";

/** The servers in other programs' files, the weakest first. As in those programs, a project's replace the user's. */
export function readMcpSources(where: Where, findings: Findings): McpFile[] {
  const path = join(where.project, ".mcp.json");
  const read = () => readMcpFile(path, findings);
  // Without trust none of its servers would start anyway.
  const shared = where.isTrusted ? within(path, read) : findings.orSkip(path, read);
  const pi = readPiServers(where, findings);
  const claude = withClaudeServers(shared, where, findings);
  const of = (program: Layer["program"], file?: McpFile) => file && { ...file, layer: { ...file.layer, program } };
  return [
    of("pi", pi.own),
    of("claude", claude.user),
    of("pi", pi.project),
    claude.shared,
    of("claude", claude.local),
  ].filter((file) => file !== undefined);
}
