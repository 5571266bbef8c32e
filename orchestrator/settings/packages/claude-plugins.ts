import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { realPath } from "../../../system/real-path.ts";
import { Findings } from "../findings.ts";
import { type ClaudeSettings, claudeFolder, homeFolder, pathFrom, type Where } from "../paths.ts";
import { foldersToProject, pluginsAmongSkills } from "../source-folders.ts";
import type { Found } from "./contents.ts";
import { Manifest } from "./manifest.ts";
import { type Listing, readMarketplace } from "./marketplace.ts";

interface ClaudePlugin extends Found {
  id: string;
  /** The file that enables it. */
  enabledBy: string;
  /** A project's settings file that disables this plugin of the user's. */
  disabledBy?: string;
}

/** What one file says about a plugin. */
interface Choice {
  id: string;
  isOn: unknown;
  file: string;
  inProject: boolean;
}

/** The plugins that Claude Code has installed and its settings enable here, and those that lie among its skills. */
export function findClaudePlugins(where: Where, findings: Findings): ClaudePlugin[] {
  const choices = where.claude.flatMap((file) =>
    Object.entries(settingsOf(file).section("enabledPlugins").values).map(
      ([id, isOn]): Choice => ({ id, isOn, file: file.path, inProject: file.scope !== "user" }),
    ),
  );
  const byId = Map.groupBy(choices, ({ id }) => id);
  const placed = pluginsAmongSkills(where).map(({ path: root, inProject }) => {
    const file = join(root, ".claude-plugin", "plugin.json");
    // If it cannot be read, loading the plugin says so.
    const manifest = new Findings().orSkip(file, () => Manifest.read(file));
    const id = `${manifest?.text("name") ?? basename(root)}@skills-dir`;
    const usual = { id, isOn: manifest?.get("defaultEnabled") !== false, file, inProject };
    const all = [usual, ...(byId.get(id) ?? [])];
    return { id, root, all: inProject ? all.map((choice) => ({ ...choice, inProject })) : all };
  });
  const listed = [...byId].flatMap(([id, all]) => (placed.some((each) => each.id === id) ? [] : { id, all }));
  if (listed.length + placed.length === 0) return [];

  const installation = new Installation(where, findings);
  // Claude Code takes options from the user's own file alone.
  const configs = where.claude.filter(({ scope }) => scope === "user").map(settingsOf)[0];
  return [...listed, ...placed].flatMap(({ id, all, root: place }: { id: string; all: Choice[]; root?: string }) => {
    const [last, own] = [all.at(-1) as Choice, all.findLast(({ inProject }) => !inProject)];
    const { isOn, file, inProject } = own?.isOn ? own : last;
    if (!isOn) findings.drop(file, `the plugin ${id}: it is disabled`);
    const root = isOn ? (place ?? installation.rootOf(id, file)) : undefined;
    if (!root) return [];
    const [name = id, marketplace = ""] = id.split("@");
    return {
      id,
      root,
      name,
      program: "claude",
      inProject,
      enabledBy: file,
      disabledBy: last.isOn ? undefined : last.file,
      entry: place ? undefined : installation.listingsOf(marketplace).find((listing) => listing.name === name)?.entry,
      options: configs?.section("pluginConfigs").section(id).section("options"),
      data: join(installation.folder, "data", id.replace(/[^\w-]/g, "-")),
    };
  });
}

const settingsOf = ({ path, values }: ClaudeSettings) => new Manifest(path, values);

/** Claude Code's own records of what it has installed. */
class Installation {
  readonly folder: string;
  readonly #where: Where;
  readonly #findings: Findings;
  readonly #installed?: Manifest;
  readonly #listings = new Map<string, Listing[]>();

  constructor(where: Where, findings: Findings) {
    const { env } = where;
    this.folder = pathFrom(
      homeFolder(env),
      env.CLAUDE_CODE_PLUGIN_CACHE_DIR || join(claudeFolder(env), "plugins"),
      env,
    );
    this.#where = where;
    this.#findings = findings;
    this.#installed = Manifest.read(join(this.folder, "installed_plugins.json"))?.section("plugins");
  }

  /** A plugin may be installed several times: for this project, for the user, and for other projects. */
  rootOf(id: string, enabledBy: string): string | undefined {
    const here = foldersToProject(this.#where).map(realPath);
    const recorded = (this.#installed?.list(id) ?? [])
      .map((values) => new Manifest(this.#installed?.path ?? "", values))
      .map((copy) => ({ root: copy.text("installPath") ?? "", project: copy.text("projectPath") }));
    const copies = recorded.filter(({ root }) => existsSync(root));
    if (!recorded[0]) this.#findings.drop(enabledBy, `the plugin ${id}: Claude Code has not installed it`);
    else if (!copies[0])
      this.#findings.warn(
        `Skipped the plugin ${id}, and any hooks that it has: ${recorded[0].root} is gone. Install it again in Claude Code, or disable it in ${enabledBy}.`,
      );
    const own = copies.find(({ project }) => project && here.includes(realPath(project)));
    return (own ?? copies.find(({ project }) => !project) ?? copies[0])?.root;
  }

  listingsOf(marketplace: string): Listing[] {
    const read = () => {
      const known = Manifest.read(join(this.folder, "known_marketplaces.json"))?.section(marketplace);
      return readMarketplace(known?.text("installLocation") ?? join(this.folder, "marketplaces", marketplace));
    };
    const listings = this.#listings.get(marketplace) ?? this.#findings.orSkip(`the marketplace ${marketplace}`, read);
    this.#listings.set(marketplace, listings ?? []);
    return listings ?? [];
  }
}
