import { existsSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { isRecord } from "../../../system/is-record.ts";
import { isWithin } from "../../../system/paths.ts";
import { refusalOf, rootOfSource } from "../admission.ts";
import type { Findings } from "../findings.ts";
import type { Layer } from "../layers.ts";
import { homeFolder, pathFrom, type SourceFolder, type Where } from "../paths.ts";
import type { Found } from "./contents.ts";
import { Manifest } from "./manifest.ts";
import { filesAt, isGlob, isOverride, PI_KINDS, type PiKind, selected } from "./pi-resources.ts";
import { nameOfSource, parseSource, type Source, showSource } from "./source.ts";

const APPLIED = ["$schema", "packages", "defaultTools", "lastChangelogVersion", ...PI_KINDS];
const MODEL = "Brood's setting `model` chooses the model";
const EFFORT = "Brood's setting `effort` chooses how long a model thinks";
const SHELL = "Brood's commands run in bash, as they are written";
const REASONS = {
  defaultProvider: MODEL,
  defaultModel: MODEL,
  enabledModels: MODEL,
  defaultThinkingLevel: EFFORT,
  modelThinkingLevels: EFFORT,
  thinkingBudgets: EFFORT,
  retry: "Brood's setting `retry` governs retries",
  compaction: "Brood compacts by its own measure",
  defaultProjectTrust: "only `brood trust` trusts a project",
  httpProxy: "Brood goes by HTTPS_PROXY and HTTP_PROXY",
  images: "Brood scales images by its own measure, and sends them to a model that takes them",
  shellPath: SHELL,
  shellCommandPrefix: SHELL,
  themes: "Brood has no themes",
};
/** Those that Pi has by default. */
const DEFAULT_TOOLS = ["read", "bash", "edit", "write"];

/** One of Pi's folders, the user's or a project's: its `settings.json`, and the extensions beside it. */
export class PiSetUp {
  readonly #folder: SourceFolder;
  readonly #where: Where;
  readonly #findings: Findings;
  readonly #settings: Manifest;

  constructor(folder: SourceFolder, where: Where, findings: Findings) {
    const path = join(folder.path, "settings.json");
    const settings = Manifest.read(path);
    this.#folder = folder;
    this.#where = where;
    this.#findings = findings;
    this.#settings = settings ?? new Manifest(join(folder.path, "extensions"), {});
    if (settings) findings.find("settings", basename(path), path);
    settings?.dropOthers(APPLIED, REASONS, "Brood has no such setting", findings);
    if (settings?.section("images").get("blockImages") === true)
      findings.warn(`blockImages in ${path} does not hold here: an image that an agent reads goes to its model.`);
    // The reader of Pi's servers applies `builtin:mcp`.
    for (const entry of settings?.texts("extensions")?.filter((entry) => /^(?!.?builtin:mcp$).?builtin:/.test(entry)) ??
      [])
      findings.drop(path, `the entry ${entry}: Brood has none of Pi's built-in extensions`);
    if (existsSync(join(folder.path, "models.json")))
      findings.drop(join(folder.path, "models.json"), "all of it: Brood's setting `providers` names other servers");
  }

  get layer(): Layer {
    const { path, inProject } = this.#folder;
    const usual = join(path, "extensions");
    const files = [...this.#named("extensions"), ...this.#narrowed(usual, "extensions").kept];
    const values = {
      extensions: [...new Set(files)].map((file) => (isWithin(path, file) ? relative(path, file) : file)),
      packages: this.#entries().map(({ source }) => source),
      permissions: { deny: this.#toolsLeftOut() },
    };
    return { source: this.#settings.path, folder: path, inProject, program: "pi", values };
  }

  /** `folders`, with the files that the settings name, and without those that they leave out. */
  adjust(kind: "skills" | "prompts", folders: SourceFolder[]): SourceFolder[] {
    const { path: base, inProject } = this.#folder;
    const shared = join(inProject ? dirname(base) : homeFolder(this.#where.env), ".agents", kind);
    return folders.flatMap((folder) => {
      if (![shared, join(base, kind)].includes(folder.path)) return folder;
      const { all, kept } = this.#narrowed(folder.path, kind);
      const isRead = (file: string) => folders.some(({ path }) => isWithin(path, file));
      const named = folder.path === shared ? [] : this.#named(kind).filter((file) => !isRead(file));
      const usual = kept.length < all.length ? kept.map((path) => ({ ...folder, path })) : [folder];
      return [...named.map((path) => ({ path, inProject })), ...usual];
    });
  }

  /** Where Pi has installed each of its packages. Nothing is fetched. */
  packages(): (Found & { source: Source; namedIn: string })[] {
    const { path: base, inProject } = this.#folder;
    return this.#entries().flatMap(({ source: written, filter }) => {
      const source = this.#findings.orSkip(`a package in ${this.#settings.path}`, () =>
        parseSource(written, base, this.#where.env),
      );
      if (!source) return [];
      const root = installedAt(source, base);
      if (existsSync(root))
        return {
          source,
          namedIn: this.#settings.path,
          root,
          name: nameOfSource(source),
          inProject,
          program: "pi",
          filter,
        };
      this.#findings.warn(`Skipped ${showSource(source)} in ${this.#settings.path}: it is not installed in ${root}.`);
      return [];
    });
  }

  #entries(): { source: string; filter?: Manifest }[] {
    return (this.#settings.list("packages") ?? []).map((entry) => {
      const filter = isRecord(entry) ? new Manifest(this.#settings.path, entry) : undefined;
      return { source: filter ? (filter.text("source") ?? "") : String(entry), filter };
    });
  }

  #named(kind: PiKind): string[] {
    const entries = this.#settings.texts(kind) ?? [];
    const isPattern = (entry: string) => isOverride(entry) || isGlob(entry);
    const files = entries
      .filter((entry) => !isPattern(entry) && !entry.startsWith("builtin:"))
      .map((entry) => pathFrom(this.#folder.path, entry, this.#where.env))
      .filter((path) => kind === "extensions" || this.#isAdmitted(path))
      .flatMap((path) => {
        if (!existsSync(path)) this.#findings.drop(this.#settings.path, `the path ${path}: there is no such file`);
        return filesAt(path, kind, this.#findings);
      });
    return selected(files, entries.filter(isPattern), this.#folder.path, this.#settings.path, this.#findings);
  }

  #narrowed(folder: string, kind: PiKind) {
    const overrides = this.#settings.texts(kind)?.filter(isOverride) ?? [];
    const all = kind === "extensions" || overrides.length > 0 ? filesAt(folder, kind, this.#findings) : [];
    return { all, kept: selected(all, overrides, dirname(folder), this.#settings.path, this.#findings) };
  }

  #isAdmitted(path: string): boolean {
    const namedIn = this.#settings.path;
    const root = rootOfSource({ ...this.#folder, base: dirname(this.#folder.path) }, this.#where);
    const refusal = refusalOf({ path, root, namedIn }, this.#where);
    if (refusal) this.#findings.warn(`Skipped ${path} in ${namedIn}: ${refusal}`);
    return !refusal;
  }

  /** Plain names replace Pi's default tools, and `+name` and `-name` then change them. */
  #toolsLeftOut(): string[] {
    const entries = this.#settings.texts("defaultTools");
    if (!entries) return [];
    const plain = entries.filter((entry) => !isOverride(entry));
    const base = plain.length > 0 || entries.length === 0 ? plain : DEFAULT_TOOLS;
    const leftOut = DEFAULT_TOOLS.filter((tool) => {
      const change = entries.findLast((entry) => isOverride(entry) && entry.slice(1) === tool);
      return change ? change.startsWith("-") : !base.includes(tool);
    });
    if (leftOut.length > 0)
      this.#findings.warn(`Agents may not use ${leftOut.join(", ")}, as defaultTools in ${this.#settings.path} says.`);
    return leftOut;
  }
}

function installedAt({ kind, location, part = "" }: Source, base: string): string {
  if (kind === "npm") return join(base, "npm", "node_modules", location);
  if (location.startsWith("/")) return join(location, part);
  const hostAndPath = location.replace(/^(\w+:\/\/)?([^/@]*@)?/, "").replace(/:(\d+\/)?/, "/");
  return join(base, "git", hostAndPath.replace(/\.git$/, ""));
}
