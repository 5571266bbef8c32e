import { existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { UsageError, within } from "../../../system/errors.ts";
import { isWithin } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";
import { quoteWord } from "../../../system/text/shell-word.ts";
import { areHooksOff } from "../claude/settings.ts";
import { Findings } from "../findings.ts";
import { grantsOf } from "../grants.ts";
import type { Layer } from "../layers.ts";
import type { McpFile } from "../mcp/mcp-file.ts";
import type { SourceFolder, Where } from "../paths.ts";
import { byKind, piFolders, pluginsAmongSkills } from "../source-folders.ts";
import { findClaudePlugins } from "./claude-plugins.ts";
import { type Contents, type Found, readContents } from "./contents.ts";
import { locatePackage } from "./locate.ts";
import { filesAt } from "./pi-resources.ts";
import { PiSetUp } from "./pi-settings.ts";
import { nameOfSource, originOf, parseSource, showSource } from "./source.ts";
import { findInstalled, readShelf } from "./store.ts";

const IMPORTED = "Another program's set-up (importFrom turns it off)";

/** What packages and Pi's set-up add to a project's settings. */
export interface Brought {
  /** The usual ones, and then the packages'. */
  folders: Where["folders"];
  layers: Layer[];
  mcpFiles: McpFile[];
  /** The `CLAUDE_PLUGIN_DATA` of each package that has hooks or servers, which expect it to exist. */
  dataFolders: string[];
  findings: Findings;
}

/** Reads what is on this machine, and fetches nothing. `settings` are Brood's own. */
export function loadPackages(where: Where, settings: Layer[]): Brought {
  const loader = new Loader(where);
  const { findings } = loader;
  const setUps = piFolders(where).map((folder) => imported(() => new PiSetUp(folder, where, findings)));
  const plugins = imported(() => findClaudePlugins(where, findings));
  const piPackages = imported(() => setUps.flatMap((setUp) => setUp.packages()));

  // The user's come first, so that a project cannot put its own copy in the place of one that guards their calls.
  for (const inProject of [false, true]) {
    for (const layer of settings.filter((each) => each.inProject === inProject)) loader.addNamedIn(layer);
    if (!inProject) loader.addInstalled();
    for (const plugin of plugins.filter((each) => each.inProject === inProject))
      loader.reading(IMPORTED, inProject, () => loader.add(plugin, plugin.id, plugin.enabledBy, plugin.disabledBy));
    for (const found of piPackages.filter((each) => each.inProject === inProject))
      loader.reading(IMPORTED, inProject, () => loader.add(found, originOf(found.source), found.namedIn));
  }

  const usual = byKind((kind) =>
    kind === "agents"
      ? where.folders.agents
      : imported(() => setUps.reduce((folders, setUp) => setUp.adjust(kind, folders), where.folders[kind])),
  );
  const { loaded } = loader;
  // Until it is trusted, a project's plugin leaves its skills to be found as any others.
  const taken = pluginsAmongSkills(where).filter(({ inProject }) => !inProject || where.isTrusted);
  usual.skills = usual.skills.flatMap((folder) => withoutPlugins(folder, taken, loaded, findings));
  // A project's plugin needs trust even when it only brings prompts.
  const enabled = plugins.map(
    ({ id, enabledBy, inProject }): Layer => ({
      source: enabledBy,
      folder: where.project,
      inProject,
      program: "claude",
      values: { packages: [id] },
    }),
  );
  return {
    folders: byKind((kind) => [...usual[kind], ...loaded.flatMap(({ folders }) => folders[kind])]),
    layers: [
      ...enabled,
      ...loaded.flatMap(({ layers }) => layers),
      ...imported(() => setUps.map(({ layer }) => layer)),
    ],
    // Among layers the last wins.
    mcpFiles: loaded.toReversed().flatMap(({ mcpFiles }) => mcpFiles),
    dataFolders: loader.dataFolders,
    findings,
  };
}

/** A plugin among skills brings its own. Only a `SKILL.md` at its top, which it does not bring, stays a plain skill. */
function withoutPlugins(folder: SourceFolder, plugins: SourceFolder[], loaded: Contents[], findings: Findings) {
  const roots = plugins.map(({ path }) => path).filter((root) => isWithin(folder.path, root));
  if (roots.length === 0) return [folder];
  const isLeft = (file: string) =>
    loaded.some(
      ({ package: { root }, folders }) =>
        root === dirname(file) && folders.skills.length > 0 && !folders.skills.some(({ path }) => isWithin(path, file)),
    );
  return filesAt(folder.path, "skills", findings)
    .filter((file) => !roots.some((root) => isWithin(root, file)) || isLeft(file))
    .map((path) => ({ ...folder, path }));
}

/** Any of these files may hold a guard, so one that cannot be read is an error. */
const imported = <Result>(read: () => Result) => within(IMPORTED, read);

class Loader {
  readonly findings = new Findings();
  readonly loaded: (Contents & { origin: string; program: Found["program"] })[] = [];
  readonly dataFolders: string[] = [];
  readonly #where: Where;

  constructor(where: Where) {
    this.#where = where;
  }

  addInstalled(): void {
    for (const { root, name, origin, entry, source, file } of readShelf("added", this.#where.env)) {
      within(`The package ${name} (\`brood remove ${name}\` removes it)`, () => {
        if (!existsSync(root)) throw new UsageError(`Its files are gone. Run \`brood add ${quoteWord(source)}\`.`);
        this.add({ root, name, entry, inProject: false }, origin, file);
      });
    }
  }

  addNamedIn({ source: file, folder, inProject, values }: Layer): void {
    const { env } = this.#where;
    for (const written of values.packages ?? []) {
      const start = written.startsWith(".") ? ` (${written} starts at ${folder})` : "";
      this.reading(`${file}: packages${start}`, inProject, () => {
        const source = parseSource(written, folder, env);
        const shown = showSource(source);
        const place = source.kind === "path" ? locatePackage(source.location, source) : findInstalled(shown, env);
        if (place) return this.add({ name: nameOfSource(source), ...place, inProject }, originOf(source), file);
        const command = inProject ? "brood trust" : `brood add ${quoteWord(shown)}`;
        throw new UsageError(`${shown} is not on this machine, and a run fetches nothing. Run \`${command}\`.`);
      });
    }
  }

  /** A package that waits for trust is only read for the names that other settings may use, so it need not be sound. */
  reading(subject: string, inProject: boolean, read: () => void): void {
    if (inProject && !this.#where.isTrusted) new Findings().orSkip(subject, read);
    else within(subject, read);
  }

  /** `namedIn` is the file that asks for it. */
  add(found: Found, origin: string, namedIn: string, disabledBy?: string): void {
    const { root, inProject, program } = found;
    const findings = new Findings();
    const contents = statSync(root).isDirectory()
      ? readContents(found, this.#where.env, findings)
      : singleExtension(found);
    const { name, variables } = contents.package;
    const twin = this.loaded.find(
      (other) =>
        other.origin === origin ||
        (other.program === program && !found.entry && realPath(other.package.root) === realPath(root)),
    );
    if (twin) {
      this.findings.drop(namedIn, `the package ${name}: the one in ${twin.package.root} wins`);
      return;
    }

    const isAllowed = !inProject || this.#where.isTrusted;
    if (!isAllowed || disabledBy) contents.folders = byKind(() => []);
    if (disabledBy) {
      contents.mcpFiles = [];
      findings.drop(
        disabledBy,
        `the plugin ${name}: it is disabled here. Its hooks stay, since they may be your guards`,
      );
    }
    if (program === "claude" && contents.layers.length > 0 && areHooksOff(this.#where.claude, inProject)) {
      contents.layers = [];
      findings.drop(root, "its hooks: Claude Code's settings turn hooks off");
    }
    const namesake = program && this.loaded.find((other) => !other.program && other.package.name === name);
    if (namesake && contents.layers.length > 0) {
      const [own, other] = [contents, namesake].map((each) => this.#codeOf(each));
      const place = namesake.package.root;
      if (own === other) {
        contents.layers = [];
        findings.drop(root, `its hooks and extensions: the package in ${place} has the same`);
      } else
        findings.warn(
          `Two packages are named ${name}, and the hooks and extensions of both run: ${place} and ${root}.`,
        );
    }
    this.loaded.push({ ...contents, origin, program });
    if (!isAllowed) return;
    this.findings.find("package", name, root);
    this.findings.add(findings);
    const data = variables.CLAUDE_PLUGIN_DATA;
    if (data && program !== "pi" && contents.layers.length + contents.mcpFiles.length > 0) this.dataFolders.push(data);
  }

  /** A name does not show that two packages are one, and either may hold a guard. */
  #codeOf({ layers }: Contents): string {
    const grants = grantsOf(
      { layers: layers.map((layer) => ({ ...layer, inProject: true })), agentFiles: [] },
      this.#where,
    );
    return JSON.stringify(grants.map(({ file, ...rest }) => rest));
  }
}

/** Pi takes a file for a package of one extension. */
function singleExtension({ root: path, name, inProject, program }: Found): Contents {
  const own = { name, root: path, variables: {} };
  const layer = { source: path, folder: dirname(path), inProject, program, package: own };
  return {
    package: own,
    folders: byKind(() => []),
    layers: [{ ...layer, values: { extensions: [path] } }],
    mcpFiles: [],
  };
}
