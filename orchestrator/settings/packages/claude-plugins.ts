import { existsSync } from "node:fs";
import { join } from "node:path";
import { realPath } from "../../../system/real-path.ts";
import type { Findings } from "../findings.ts";
import { type ClaudeSettings, claudeFolder, homeFolder, pathFrom, type Where } from "../paths.ts";
import { foldersToProject } from "../source-folders.ts";
import type { Found } from "./contents.ts";
import { Manifest } from "./manifest.ts";
import { type Listing, readMarketplace } from "./marketplace.ts";

export interface ClaudePlugin extends Found {
  id: string;
  /** The settings file that enables it. */
  enabledBy: string;
  /** A project's settings file that disables this plugin of the user's. */
  disabledBy?: string;
}

/** The plugins that Claude Code has installed, and its settings enable here. */
export function findClaudePlugins(where: Where, findings: Findings): ClaudePlugin[] {
  const choices = where.claude.flatMap((file) =>
    Object.entries(settingsOf(file).section("enabledPlugins").values).map(([id, isOn]) => ({ id, isOn, file })),
  );
  if (choices.length === 0) return [];
  const installation = new Installation(where, findings);
  // Claude Code takes options from the user's own file alone.
  const configs = where.claude.filter(({ scope }) => scope === "user").map(settingsOf)[0];
  return [...Map.groupBy(choices, ({ id }) => id)].flatMap(([id, all]) => {
    const last = all.at(-1) as (typeof all)[number];
    const { isOn, file } = all.find(({ isOn, file }) => isOn && file.scope === "user") ?? last;
    const root = isOn ? installation.rootOf(id) : undefined;
    if (!root) {
      findings.drop(file.path, `the plugin ${id}: ${isOn ? "Claude Code has not installed it" : "it is disabled"}`);
      return [];
    }
    const [name = id, marketplace = ""] = id.split("@");
    return {
      id,
      root,
      name,
      program: "claude",
      inProject: file.scope !== "user",
      enabledBy: file.path,
      disabledBy: last.isOn ? undefined : last.file.path,
      entry: installation.listingsOf(marketplace).find((listing) => listing.name === name)?.entry,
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
  rootOf(id: string): string | undefined {
    const here = foldersToProject(this.#where).map(realPath);
    const copies = (this.#installed?.list(id) ?? [])
      .map((values) => new Manifest(this.#installed?.path ?? "", values))
      .map((copy) => ({ root: copy.text("installPath") ?? "", project: copy.text("projectPath") }))
      .filter(({ root }) => existsSync(root));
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
