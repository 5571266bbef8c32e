import { existsSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { within } from "../../../system/errors.ts";
import type { Findings } from "../findings.ts";
import type { Layer } from "../layers.ts";
import { type McpFile, mcpFileOf, serversIn } from "../mcp/mcp-file.ts";
import type { ImportedProgram, Package, Where } from "../paths.ts";
import { byKind } from "../source-folders.ts";
import { Manifest, staysInside } from "./manifest.ts";
import type { Parts } from "./parts.ts";
import { listsResources, readPiPackage } from "./pi-package.ts";
import { entryPointsOf, filesAt } from "./pi-resources.ts";
import { readProjectLayout } from "./plain-folder.ts";
import { readPlugin } from "./plugin.ts";
import { optionVariables, withOptionVariables } from "./plugin-options.ts";
import { plainName } from "./source.ts";
import { dataFolder } from "./store.ts";

/** A package on this machine, and how it came to be read. */
export interface Found {
  root: string;
  /** For when its own files give none. */
  name: string;
  inProject: boolean;
  /** The other program that installed it. Only what that program would load is read. */
  program?: ImportedProgram;
  /** Its entry in a marketplace. */
  entry?: Manifest;
  /** Its entry in Pi's settings, which selects among its files. */
  filter?: Manifest;
  /** The values that Claude Code has for its options, and where it keeps its data. */
  options?: Manifest;
  data?: string;
}

export interface Contents {
  package: Package;
  folders: Where["folders"];
  /** With hooks or extensions. */
  layers: Layer[];
  mcpFiles: McpFile[];
}

/** Reads a Claude Code plugin, a Pi package, one that is both, or a plain folder. */
export function readContents(found: Found, env: NodeJS.ProcessEnv, findings: Findings): Contents {
  const { root, inProject, program } = found;
  const read = (name: string) =>
    staysInside(root, join(root, name), findings) ? Manifest.read(join(root, name)) : undefined;
  const plugin =
    program === "pi" ? [] : [read(".claude-plugin/plugin.json"), found.entry].flatMap((each) => each ?? []);
  const npm = (program === "claude" ? undefined : read("package.json")) ?? new Manifest(root, {});
  const isPlugin = plugin.length > 0 || program === "claude";
  const isPi = program === "pi" || listsResources(npm.section("pi")) || !!npm.list("keywords")?.includes("pi-package");
  const name = plainName([...plugin, npm].map((each) => each.text("name")).find(Boolean) ?? found.name);

  const parts = isPlugin || !isPi ? pluginParts(root, plugin, findings) : besidePi(found, findings);
  if (isPi || !isPlugin) addPiFiles(parts, readPiPackage(root, npm.section("pi"), found.filter, findings));
  if (!isPlugin && isEmpty(parts) && !listsResources(npm.section("pi")) && !found.filter)
    addPiFiles(parts, looseFiles(found, findings));
  // In a plugin or a Pi package, such files are its author's own set-up.
  const more = isPlugin || isPi ? byKind(() => []) : readProjectLayout(root, findings);

  const variables = Object.assign(
    { CLAUDE_PLUGIN_ROOT: root, CLAUDE_PLUGIN_DATA: found.data ?? dataFolder(name, env) },
    ...plugin.map((each) => optionVariables(each.section("userConfig"), found.options, env, findings)),
  );
  const own = { inProject, package: { name, root, variables } };
  const layer = (source: string, values: Layer["values"]): Layer => ({ source, folder: root, program, ...own, values });
  const extensions = parts.extensions.map((path) => relative(root, path));
  // As Claude Code names their tools, which a plugin's own hooks and its user's rules go by.
  const serverName = (server: string) => (isPlugin ? `plugin_${name}_${server}`.replace(/[^\w-]/g, "_") : server);
  return {
    package: own.package,
    folders: byKind((kind) =>
      [...parts.folders[kind], ...more[kind]].map((folder) => ({ ...folder, ...own, base: root })),
    ),
    layers: [
      ...parts.hooks.map((hooks) => layer(hooks.path, { hooks: withOptionVariables(hooks) })),
      ...(extensions.length > 0 ? [layer(npm.path, { extensions })] : []),
    ],
    mcpFiles: parts.servers.map((servers) =>
      within(servers.path, () => {
        const entries = Object.entries(serversIn(withOptionVariables(servers), servers.path, findings));
        const mcpServers = Object.fromEntries(entries.map(([server, entry]) => [serverName(server), entry]));
        const file = mcpFileOf({ mcpServers }, servers.path, findings);
        return { ...file, layer: layer(servers.path, file.layer.values) };
      }),
    ),
  };
}

const pluginParts = (root: string, manifests: Manifest[], findings: Findings): Parts => ({
  ...readPlugin(root, manifests, findings),
  extensions: [],
});

/** In a Pi package such files are more likely its author's own set-up. Pi itself has no agents, but extensions for it do. */
function besidePi({ root, program }: Found, findings: Findings): Parts {
  const parts: Parts = { folders: byKind(() => []), hooks: [], servers: [], extensions: [] };
  for (const path of ["agents", "commands", "hooks/hooks.json", ".mcp.json"].map((name) => join(root, name))) {
    if (!existsSync(path)) continue;
    if (program || basename(path) !== "agents") findings.drop(path, "all of it: Pi does not read it from a package");
    else parts.folders.agents = inside(root, filesAt(path, "prompts", findings), findings).map((path) => ({ path }));
  }
  return parts;
}

/** A folder with none of the usual ones may be a collection of skills. Pi takes it for one extension. */
function looseFiles({ root, program }: Found, findings: Findings) {
  const skills = program ? [] : filesAt(root, "skills", findings).filter((path) => /\/skill\.md$/i.test(path));
  const extensions = program ? (entryPointsOf(root) ?? []) : [];
  return { extensions: inside(root, extensions, findings), skills: inside(root, skills, findings), prompts: [] };
}

const inside = (root: string, files: string[], findings: Findings) =>
  files.filter((file) => staysInside(root, file, findings));

function addPiFiles(parts: Parts, files: ReturnType<typeof readPiPackage>): void {
  parts.extensions.push(...files.extensions);
  for (const kind of ["skills", "prompts"] as const) {
    const known = parts.folders[kind].map(({ path }) => `${path}/`);
    const others = files[kind].filter((file) => !known.some((folder) => `${file}/`.startsWith(folder)));
    parts.folders[kind].push(...others.map((path) => ({ path })));
  }
}

const isEmpty = ({ folders, ...rest }: Parts) => Object.values({ ...folders, ...rest }).flat().length === 0;
