import { readFileSync } from "node:fs";
import { isAbsolute, join, relative } from "node:path";
import { secretsIn } from "../../../protocol/secrets.ts";
import { UsageError } from "../../../system/errors.ts";
import { findCheckout, isWithin } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";
import { isFile } from "../files.ts";
import { digest } from "../grants.ts";
import { homeFolder, type Package, type Where } from "../paths.ts";
import type { Settings } from "../settings.ts";
import { MARKS, type SentSettings } from "./sent.ts";

const MAX_FILES = 5000;
const MAX_FILES_BYTES = 8 * 1024 * 1024;

export interface ProjectFiles {
  /** Whether a file goes with the project's files. */
  travels(path: string): boolean;
}

/** The machine that packs: its settings, how its paths are put for another, and what has been packed or left so far. */
export class Sender {
  readonly where: Where;
  readonly settings: Settings;
  readonly root: string;
  readonly home: string;
  readonly files: SentSettings["files"] = {};
  readonly programs: SentSettings["programs"] = {};
  readonly found: SentSettings["found"] = {};
  readonly replaced = new Set<string>();
  /** Restrictions that can neither travel nor be left out. */
  readonly refusals = new Set<string>();
  readonly warnings = new Set<string>();
  readonly #project: ProjectFiles;
  #bytes = 0;
  #count = 0;

  constructor(where: Where, settings: Settings, project: ProjectFiles) {
    const { cwd, env } = where;
    this.where = where;
    this.settings = settings;
    this.home = homeFolder(env);
    this.root = [findCheckout(cwd), where.project].find((folder) => folder && !isWithin(folder, this.home)) ?? cwd;
    this.#project = project;
  }

  /** Whether a machine can read this file in its checkout. A link needs its target there too. */
  travels(path: string): boolean {
    const target = realPath(path);
    const needed = [...new Set([path, target])];
    if (!needed.every((each) => isAbsolute(each) && isWithin(this.root, each) && this.#project.travels(each)))
      return false;
    for (const each of needed.filter(isFile)) this.found[relative(this.root, each)] ??= digest(readFileSync(each));
    return true;
  }

  /** For a file that is sent by its content. A link in its place would lead nowhere, or to a file of the machine's. */
  replaceIfLink(path: string): void {
    if (isAbsolute(path) && isWithin(this.root, path) && realPath(path) !== path) this.replaced.add(this.place(path));
  }

  /** Whether a machine comes upon this source by itself. */
  isFoundThere(path: string, { inProject, package: from }: { inProject: boolean; package?: Package }): boolean {
    return inProject && (!from || isWithin(this.root, from.root)) && this.travels(path);
  }

  /** The same place on a machine. */
  place(path: string): string {
    const { base, rest } = this.#split(path);
    return base ? join(MARKS[base], rest) : path;
  }

  /** For messages, on either side. */
  name(path: string): string {
    const { base, rest } = this.#split(path);
    return base ? join(base === "home" ? "~" : ".", rest) : path;
  }

  /** Where a machine has its copy of a file. */
  copyOf(path: string): string {
    const { base = "other", rest } = this.#split(path);
    return join(MARKS.sent, base, rest);
  }

  hasRoomFor(bytes: number): boolean {
    return this.#bytes + bytes <= MAX_FILES_BYTES && this.#count < MAX_FILES;
  }

  addFile(path: string, content: Buffer, isExecutable = false): string {
    if (!this.hasRoomFor(content.length))
      throw new UsageError(
        `With ${this.name(path)}, your instructions and extensions are over the limit for a pool, of 8 MB and ${MAX_FILES} files. Put some in the project.`,
      );
    this.#bytes += content.length;
    this.#count++;
    const copy = this.copyOf(path);
    this.files[relative(MARKS.sent, copy)] = {
      base64: content.toString("base64"),
      ...(isExecutable && { isExecutable }),
    };
    return copy;
  }

  /** The name of a secret that a value holds. */
  secretIn(value: unknown): string | undefined {
    return secretsIn(JSON.stringify(value), this.settings.secrets)[0]?.[0];
  }

  /** For what has to travel as it is. */
  refuseSecretIn(value: unknown, subject: string): void {
    const name = this.secretIn(value);
    if (name) this.refusals.add(`${subject} has a secret in it (${name}). Name a variable that each machine sets.`);
  }

  leave(source: string, what: string): void {
    this.warnings.add(`Not sent to the pool, from ${this.name(source)}: ${what}.`);
  }

  #split(path: string): { base?: "root" | "home"; rest: string } {
    const base = (["root", "home"] as const).find((name) => isAbsolute(path) && isWithin(this[name], path));
    return { base, rest: base ? relative(this[base], path) : path };
  }
}
