import { spawnSync } from "node:child_process";
import { hash } from "node:crypto";
import { cpSync, lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";

/** A copy of the project as it was before the run, on which the run's diff is tried. */
export class StartCopy {
  #project;
  #copy;

  constructor(project, copy) {
    this.#project = project;
    this.#copy = copy;
    cpSync(project, copy, { recursive: true, verbatimSymlinks: true, filter: (path) => !path.endsWith("/.git") });
  }

  /** Takes what `brood diff` printed. `addSaves` gives a folder what the person did, which is in no diff. */
  faultsOf(diff, addSaves) {
    const options = { cwd: this.#copy, env: { PATH: process.env.PATH }, input: diff, encoding: "utf8" };
    const applied = spawnSync("git", ["apply", "--allow-empty"], options);
    if (applied.status !== 0) return [`git apply refused the diff: ${applied.stderr}`];
    addSaves(this.#copy);
    const [patched, real] = [filesIn(this.#copy), filesIn(this.#project)];
    return [...new Set([...patched.keys(), ...real.keys()])]
      .filter((path) => patched.get(path) !== real.get(path))
      .map((path) => `${path} is ${real.get(path) ?? "absent"}, but by the diff ${patched.get(path) ?? "absent"}`);
  }
}

/** A patch has no more of a mode than whether the file is a program. */
function filesIn(root, folder = "") {
  const entries = readdirSync(join(root, folder)).flatMap((name) => {
    const [path, full] = [join(folder, name), join(root, folder, name)];
    if (path === ".git") return [];
    const stats = lstatSync(full);
    if (stats.isDirectory()) return [...filesIn(root, path)];
    if (stats.isSymbolicLink()) return [[path, `a link to ${readlinkSync(full)}`]];
    return [[path, `the ${stats.mode & 0o100 ? "program" : "file"} ${hash("sha1", readFileSync(full))}`]];
  });
  return new Map(entries);
}
