import { join } from "node:path";
import { within } from "../../../system/errors.ts";
import { foldersUpward } from "../../../system/paths.ts";
import { MANAGED_FOLDER, MANAGED_SERVERS } from "../claude/managed.ts";
import { isPresent } from "../files.ts";
import type { Findings } from "../findings.ts";
import type { Layer } from "../layers.ts";
import type { Where } from "../paths.ts";
import { foldersToProject } from "../source-folders.ts";
import { withClaudeServers } from "./claude-servers.ts";
import { type McpFile, readMcpFile } from "./mcp-file.ts";
import { readPiServers } from "./pi-servers.ts";

/** The servers in other programs' files, the weakest first. As in those programs, a project's replace the user's. */
export function readMcpSources(where: Where, findings: Findings, managedFolder = MANAGED_FOLDER): McpFile[] {
  const shared = foldersToProject(where)
    .toReversed()
    .flatMap((folder) => {
      const path = join(folder, ".mcp.json");
      const read = () => readMcpFile(path, findings);
      // Without trust none of its servers would start anyway.
      return (where.isTrusted ? within(path, read) : findings.orSkip(path, read)) ?? [];
    });
  nameFilesAbove(where, findings);
  const pi = readPiServers(where, findings);
  const claude = withClaudeServers(shared, where, findings);
  const managed = where.importFrom.own.includes("claude") ? readManaged(managedFolder, where, findings) : undefined;
  const of = (program: Layer["program"], ...files: (McpFile | undefined)[]) =>
    files.flatMap((file) => (file ? { ...file, layer: { ...file.layer, program } } : []));
  return [
    ...of("pi", pi.own),
    ...of("claude", claude.user),
    ...of("pi", ...pi.projects),
    ...claude.shared,
    ...of("claude", claude.local, managed),
  ];
}

function readManaged(folder: string, { project }: Where, findings: Findings): McpFile | undefined {
  const path = join(folder, MANAGED_SERVERS);
  const file = within(path, () => readMcpFile(path, findings));
  return file && { ...file, layer: { ...file.layer, folder: project, inProject: false } };
}

function nameFilesAbove({ project, importFrom }: Where, findings: Findings): void {
  const names = [".mcp.json", ...(importFrom.project.includes("pi") ? [".pi/mcp.json"] : [])];
  const paths = foldersUpward(project)
    .slice(1)
    .flatMap((folder) => names.map((name) => join(folder, name)));
  for (const path of paths.filter(isPresent))
    findings.drop(path, "the whole file: it lies above the project, where `brood trust` does not reach");
}
