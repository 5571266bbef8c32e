import { messageOf } from "../../../system/errors.ts";
import { realPath } from "../../../system/real-path.ts";
import { shownName } from "../../../system/text/shown-name.ts";
import { cloneAround, GUARDED, isProse, type MayRead, refusalOf } from "../admission.ts";
import { readText } from "../files.ts";
import { Findings } from "../findings.ts";
import { homeFolder, type Where } from "../paths.ts";
import { excludedBy } from "./exclusions.ts";
import { listSkillsIn } from "./folder-skills.ts";
import { locateImport } from "./imports.ts";
import { parseMarkdown } from "./markdown.ts";
import { parseRuleFile } from "./path-rules.ts";
import type { Source } from "./sources.ts";

/** As in Claude Code. */
const MAX_HOPS = 4;
const MAX_MENTIONS = 500;
const MAX_FILES = 500;
const MAX_CHARACTERS = 2_000_000;

export interface InstructionFile extends Pick<Source, "path" | "kind" | "paths"> {
  text: string;
}

export interface Omission {
  path: string;
  /** For the person. */
  message: string;
  /** It may forbid something and cannot be read, so no agent should start without it. */
  isFatal: boolean;
  /** Only its size keeps it out, so the model may as well read it. */
  isTooLarge?: boolean;
}

export interface Selection {
  /** No two have the same text. An import follows the file that names it. */
  files: InstructionFile[];
  omissions: Omission[];
}

export interface Reading {
  where: Where;
  /** Gets what only `doctor` shows. */
  findings: Findings;
  /** In place of a look at the files as they are now. */
  read?: typeof readText;
  locate?: typeof locateImport;
  mayRead: MayRead;
  /** Whether the rules judge every source. Imports and links they always do. */
  guardsAll?: boolean;
}

/** The texts of some sources and of all that they import, and what had to be left out. */
export function select(sources: Source[], reading: Reading): Selection {
  const selector = new Selector(reading);
  for (const source of sources) selector.add(source);
  return selector.selection;
}

/** `importers` lead from the source to this file. */
type Wanted = Source & { importers?: string[] };

class Selector {
  readonly #reading: Reading;
  readonly #byText = new Map<string, InstructionFile>();
  /** By real path: over how few imports it has been reached. */
  readonly #hops = new Map<string, number>();
  /** By path. One that comes by another way after all is taken out. */
  readonly #omissions = new Map<string, Omission>();
  #characters = 0;

  constructor(reading: Reading) {
    this.#reading = reading;
  }

  get selection(): Selection {
    return { files: [...this.#byText.values()], omissions: [...this.#omissions.values()] };
  }

  add(wanted: Wanted): void {
    try {
      for (const mention of this.#take(wanted)) this.#follow(mention, wanted);
    } catch (error) {
      // A picture or a large data file that prose happens to mention is no instruction.
      this.#omit(wanted, messageOf(error), !wanted.importers || isProse(wanted.path));
    }
  }

  /** Returns the mentions that are yet to be followed. */
  #take(wanted: Wanted): string[] {
    const { where, findings } = this.#reading;
    const { path, kind, paths, importers = [] } = wanted;
    if (wanted.root && where.sent?.replaced.includes(path)) return [];
    const real = realPath(path);
    const earlier = this.#hops.get(real);
    if (earlier !== undefined && earlier <= importers.length) return [];
    const excluder = excludedBy(wanted, where);
    if (excluder) {
      findings.drop(path, `the instructions: claudeMdExcludes in ${excluder} names the file`);
      return [];
    }
    const refusal = earlier === undefined && kind !== "skills" && !wanted.isSent && this.#refusalOf(wanted);
    if (refusal) return this.#omit(wanted, refusal);

    const { text, mentions } = this.#parse(wanted);
    if (earlier === undefined && text && !this.#byText.has(text)) {
      if (this.#characters + text.length > MAX_CHARACTERS)
        return this.#omit(wanted, "The instructions would be over the limit of 2 MB.");
      this.#characters += text.length;
      this.#byText.set(text, { path, text, kind, paths });
    }
    this.#hops.set(real, importers.length);
    this.#omissions.delete(path);
    if (mentions.length > MAX_MENTIONS) this.#omit(wanted, `Only its first ${MAX_MENTIONS} imports are followed.`);
    return mentions.slice(0, MAX_MENTIONS);
  }

  #refusalOf({ path, folder, root, importers = [], problem }: Wanted): string | undefined {
    const { where, mayRead, guardsAll } = this.#reading;
    const namedIn = importers.at(-1);
    if (problem) throw new Error(problem);
    if (importers.length > MAX_HOPS) return `It is over ${MAX_HOPS} imports deep.`;
    if (this.#hops.size >= MAX_FILES) return `There are over ${MAX_FILES} files of instructions.`;
    const refusal = refusalOf({ path, root, namedIn, base: namedIn || guardsAll ? undefined : folder }, where, mayRead);
    // A source may forbid something, so nothing starts while it waits for trust.
    if (refusal && refusal !== GUARDED && !namedIn) throw new Error(refusal);
    return refusal;
  }

  #parse({ path, kind, isSent, importers }: Wanted): { text: string; mentions: string[] } {
    const { read = readText, findings } = this.#reading;
    if (kind === "skills") return { text: this.#skillsIn(path), mentions: [] };
    const text = read(path);
    if (isSent || (importers && !isProse(path))) return { text: text.trim(), mentions: [] };
    if (kind !== "rule") return parseMarkdown(text);
    const { body, otherKeys } = parseRuleFile(text);
    for (const key of otherKeys) findings.drop(path, `the key ${key}: a rule takes only paths`);
    return parseMarkdown(body);
  }

  /** Each skill is admitted by itself. */
  #skillsIn(folder: string): string {
    const { where, findings, mayRead } = this.#reading;
    const own = new Findings();
    const text = listSkillsIn(folder, where, own, mayRead);
    for (const message of own.warnings) this.#omissions.set(message, { path: folder, message, isFatal: false });
    own.warnings.clear();
    findings.add(own);
    return text;
  }

  #follow(mention: string, { path: importer, folder, root, paths, importers = [] }: Wanted): void {
    const { where, findings, locate = locateImport } = this.#reading;
    const { path, bare, isFile, isSurelyPath } = locate(mention, importer, homeFolder(where.env));
    if (root && where.sent?.replaced.includes(path)) return;
    // A file of the project gains no trust by being named in one of the user's.
    const wanted = { path, folder, root: root ?? cloneAround(path, where), paths };
    if (isFile) this.add({ ...wanted, importers: [...importers, importer] });
    else if (isSurelyPath) this.#omit({ ...wanted, importers: [importer] }, "There is no such file.");
    else findings.drop(importer, `the import of @${shownName(bare)}: it is no file`);
  }

  #omit({ path, importers }: Wanted, reason: string, isFatal = false): [] {
    const importer = importers?.at(-1);
    const message = `${shownName(path)}${importer ? `, which ${shownName(importer)} imports` : ""}: ${reason}`;
    if (isFatal || this.#omissions.size < MAX_FILES) this.#omissions.set(path, { path, message, isFatal });
    return [];
  }
}
