import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { UsageError, within } from "../../../system/errors.ts";
import { isRecord } from "../../../system/is-record.ts";
import { isWithin } from "../../../system/paths.ts";
import { isPresent, readText } from "../files.ts";
import type { Findings } from "../findings.ts";
import { splitFrontMatter } from "../front-matter.ts";
import { Manifest, markdownAt, staysInside } from "./manifest.ts";
import type { Parts } from "./parts.ts";

const APPLIED = ["name", "agents", "commands", "skills", "hooks", "mcpServers", "userConfig"];
/** These describe a plugin, or say where a marketplace finds it. */
const ABOUT = `$schema displayName version description author homepage repository license keywords metadata icon
  defaultEnabled source category tags strict relevance`.split(/\s+/);
const REASONS = {
  lspServers: "Brood runs no language servers",
  outputStyles: "Brood has no output styles",
  themes: "Brood has no themes",
  monitors: "Brood starts no monitors",
  experimental: "Brood has no themes, and starts no monitors",
  workflows: "Brood takes no workflows from a package",
  channels: "Brood has no message channels",
  settings: "Brood's own settings choose the lead's agent",
  dependencies: "Brood adds no other plugin by itself. Add each with `brood add`",
};
const UNUSED_FILES = {
  ".lsp.json": REASONS.lspServers,
  "output-styles": REASONS.outputStyles,
  "monitors/monitors.json": REASONS.monitors,
  workflows: REASONS.workflows,
  "settings.json": REASONS.settings,
  bin: "its programs are not put on the PATH of commands",
};
const FRONT_MATTER_KEYS = {
  description: "description",
  argumentHint: "argument-hint",
  model: "model",
  allowedTools: "allowed-tools",
};

/** The parts of a Claude Code plugin. `manifests` are its `plugin.json` and its marketplace's entry, as far as it has them. */
export function readPlugin(root: string, manifests: Manifest[], findings: Findings): Omit<Parts, "extensions"> {
  for (const manifest of manifests)
    manifest.dropOthers([...APPLIED, ...ABOUT], REASONS, "Brood does not know it", findings);
  for (const [name, reason] of Object.entries(UNUSED_FILES))
    if (existsSync(join(root, name))) findings.drop(join(root, name), `all of it: ${reason}`);
  const files = new PluginFiles(root, manifests, findings);
  return {
    folders: { agents: files.replacing("agents"), skills: files.skills(), prompts: files.replacing("commands") },
    hooks: files.merging("hooks", "hooks/hooks.json").map((each) => eventsIn(each, findings)),
    servers: files.merging("mcpServers", ".mcp.json"),
  };
}

/** A file has its events under `hooks`, and a manifest has them as they are. */
function eventsIn(hooks: Manifest, findings: Findings): Manifest {
  if (hooks.get("hooks") === undefined) return hooks;
  hooks.dropOthers(["hooks", ...ABOUT], {}, "Brood reads only the hooks", findings);
  return hooks.section("hooks");
}

type Folder = Parts["folders"]["agents"][number];

/** A manifest's key replaces its usual folder, adds to it, or is merged with its usual file. */
class PluginFiles {
  readonly #root: string;
  readonly #manifests: Manifest[];
  readonly #findings: Findings;

  constructor(root: string, manifests: Manifest[], findings: Findings) {
    this.#root = root;
    this.#manifests = manifests;
    this.#findings = findings;
  }

  replacing(key: "agents" | "commands"): Folder[] {
    const named = this.#manifests.flatMap((manifest) =>
      key === "commands" && isRecord(manifest.get(key))
        ? this.#inlineCommands(manifest.section(key))
        : this.#named(manifest, key),
    );
    const [first] = this.#manifests;
    const usual = this.#usual(key);
    if (first?.get(key) === undefined)
      return [...usual.flatMap((path) => markdownAt(this.#root, path, this.#findings)), ...named];
    for (const folder of usual)
      if (!named.some(({ path }) => isWithin(folder, path)))
        this.#findings.drop(folder, `all of it: the key ${key} in ${first.path} takes its place`);
    return named;
  }

  skills(): Folder[] {
    const named = this.#manifests.flatMap((manifest) => this.#named(manifest, "skills"));
    // The plugins that share their marketplace's own folder each pick from its skills.
    const isPicking = this.#manifests.some((each) => /^\.\/?$/.test(each.text("source") ?? "") && each.get("skills"));
    const usual = isPicking ? [] : this.#usual("skills");
    const paths = usual.length + named.length > 0 ? usual : this.#usual("SKILL.md");
    return [...paths.flatMap((path) => markdownAt(this.#root, path, this.#findings)), ...named];
  }

  merging(key: "hooks" | "mcpServers", usual: string): Manifest[] {
    const declared = this.#manifests.flatMap((manifest) =>
      (manifest.list(key) ?? []).flatMap<Manifest | string>((item) => {
        if (isRecord(item)) return new Manifest(manifest.path, item);
        if (typeof item !== "string") throw new UsageError(`${manifest.path}: ${key} must be a path or an object.`);
        if (!/\.(mcpb|dxt)$/i.test(item)) return this.#located(manifest, item);
        this.#findings.drop(manifest.path, `the MCP server in ${item}: Brood does not unpack bundles`);
        return [];
      }),
    );
    // Many manifests name the usual file too.
    const all = new Set([...this.#usual(usual), ...declared]);
    return [...all].flatMap((each) => (typeof each === "string" ? (Manifest.read(each) ?? []) : each));
  }

  #inlineCommands(commands: Manifest): Folder[] {
    return Object.entries(commands.values).flatMap(([name, value]) => {
      const command = new Manifest(commands.path, value);
      const [file, content] = [command.text("source"), command.text("content")];
      if (!file === !content)
        throw new UsageError(`${commands.path}: commands.${name} needs either a source or a content.`);
      return (file ? this.#located(commands, file) : [commands.path]).map((path) => {
        const { head = "", body } = within(path, () => splitFrontMatter(content ?? readText(path)));
        const more = Object.entries(FRONT_MATTER_KEYS)
          .filter(([key, written]) => command.get(key) !== undefined && !new RegExp(`^${written}:`, "im").test(head))
          .map(([key, written]) => `${written}: ${JSON.stringify(command.get(key))}\n`);
        return { path, inline: { name, text: `---\n${more.join("")}${head}---\n${body}` } };
      });
    });
  }

  #named(manifest: Manifest, key: string): Folder[] {
    const paths = (manifest.texts(key) ?? []).flatMap((written) => this.#located(manifest, written));
    return paths.flatMap((path) => markdownAt(this.#root, path, this.#findings));
  }

  #usual(name: string): string[] {
    const path = join(this.#root, name);
    return isPresent(path) && staysInside(this.#root, path, this.#findings) ? [path] : [];
  }

  #located(manifest: Manifest, written: string): string[] {
    const path = resolve(this.#root, written.replace(/^\$\{CLAUDE_PLUGIN_ROOT\}/, "."));
    if (!staysInside(this.#root, path, this.#findings)) return [];
    if (existsSync(path)) return [path];
    this.#findings.drop(manifest.path, `the path ${written}: there is no such file`);
    return [];
  }
}
