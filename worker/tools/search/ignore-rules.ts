import { readFileSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import ignore, { type Ignore } from "ignore";
import { findCheckout, isCheckout } from "../../../system/paths.ts";
import type { Confinement } from "../tool.ts";

const MAX_RULE_FILE_BYTES = 1_000_000;

/** One file's patterns, and the way from its folder to the one being listed: "" or "a/b/". */
interface Layer {
  patterns: Ignore;
  way: string;
}

/** What Git would ignore among the entries of one folder. */
export class IgnoreRules {
  readonly #folder: string;
  readonly #confinement: Confinement;
  /** The deepest first, which is the one that decides. */
  readonly #layers: Layer[];

  /** The rules in a folder that the model named. If that folder is itself ignored, the rules above it are set aside. */
  static at(folder: string, cwd: string, confinement: Confinement): IgnoreRules {
    const top = findCheckout(folder) ?? (`${folder}/`.startsWith(`${cwd}/`) ? cwd : folder);
    let rules = new IgnoreRules(top, confinement, []);
    for (const name of relative(top, folder).split("/").filter(Boolean)) {
      rules = rules.ignores(name, true)
        ? new IgnoreRules(join(rules.#folder, name), confinement, [])
        : rules.enter(name);
    }
    return rules;
  }

  private constructor(folder: string, confinement: Confinement, outer: Layer[]) {
    this.#folder = folder;
    this.#confinement = confinement;
    const inherited = isCheckout(folder) ? this.#load(".git/info/exclude") : outer;
    this.#layers = [...this.#load(".gitignore"), ...inherited];
  }

  ignores(name: string, isFolder: boolean): boolean {
    for (const { patterns, way } of this.#layers) {
      const { ignored, unignored } = patterns.test(`${way}${name}${isFolder ? "/" : ""}`);
      if (ignored || unignored) return ignored;
    }
    return false;
  }

  enter(name: string): IgnoreRules {
    const outer = this.#layers.map((layer) => {
      const way = `${layer.way}${name}/`;
      // A copy, because the library remembers every path that it was asked about.
      const patterns = noPatterns().add(layer.patterns);
      // A deeper file took this folder back, so this layer must not hold it against all that is inside.
      if (layer.patterns.ignores(way)) patterns.add(`!/${way.replace(/[^/]+/g, "*")}`);
      return { patterns, way };
    });
    return new IgnoreRules(join(this.#folder, name), this.#confinement, outer);
  }

  #load(name: string): Layer[] {
    const path = join(this.#folder, name);
    try {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (!stats?.isFile() || stats.size > MAX_RULE_FILE_BYTES) return [];
      this.#confinement.checkRead(path);
      return [{ patterns: noPatterns().add(readFileSync(path, "utf8")), way: "" }];
    } catch {
      return []; // Git too goes on without rules that it cannot read.
    }
  }
}

const noPatterns = () => ignore({ ignoreCase: false, allowRelativePaths: true });
