import { existsSync, mkdirSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Static, Type } from "typebox";
import { within } from "../../../system/errors.ts";
import { writeWholeSync } from "../../../system/write-whole.ts";
import { readJson } from "../files.ts";
import { packagesFolder } from "../paths.ts";
import { validate } from "../validate.ts";
import { Manifest } from "./manifest.ts";

// Each installation has a folder of its own in `copies/`, which counts only once a record names it. So renaming one
// small file installs or updates a package, and two commands at once need no lock.

/** `added` holds for all of the user's runs. `fetched` is only for the settings that name it. */
export type Shelf = "added" | "fetched";

const PackageRecord = Type.Object({
  name: Type.String(),
  source: Type.String(),
  origin: Type.String(),
  copy: Type.String({ pattern: "^\\w+$" }),
  /** Its entry in the marketplace that it came from. */
  entry: Type.Optional(Type.Unknown()),
});
type PackageRecord = Static<typeof PackageRecord>;
export type Installed = Omit<PackageRecord, "entry"> & { file: string; root: string; entry?: Manifest };

export const copiesFolder = (env: NodeJS.ProcessEnv) => join(packagesFolder(env), "copies");

/** A package's `CLAUDE_PLUGIN_DATA`, which outlives its updates. */
export const dataFolder = (name: string, env: NodeJS.ProcessEnv) => join(packagesFolder(env), "data", name);

export const recordFile = (shelf: Shelf, key: string, env: NodeJS.ProcessEnv) =>
  join(packagesFolder(env), shelf, `${key}.json`);

/** Messages name it by the file that it came from. */
export const storedEntry = (root: string, values: unknown) =>
  new Manifest(join(root, ".claude-plugin", "marketplace.json"), values);

export function readShelf(shelf: Shelf, env: NodeJS.ProcessEnv): Installed[] {
  const folder = join(packagesFolder(env), shelf);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".json")) : [];
  return names.sort().map((name) => {
    const file = join(folder, name);
    const { entry, ...record } = within(`${file} (delete it, and add the package again)`, () =>
      validate(PackageRecord, readJson(file)),
    );
    const root = join(copiesFolder(env), record.copy, record.name);
    return { ...record, file, root, entry: entry ? storedEntry(root, entry) : undefined };
  });
}

/** The copy that was installed from just this source. */
export const findInstalled = (source: string, env: NodeJS.ProcessEnv) =>
  [...readShelf("fetched", env), ...readShelf("added", env)].find(
    (each) => each.source === source && existsSync(each.root),
  );

export function writeRecord(file: string, record: PackageRecord): void {
  mkdirSync(dirname(file), { recursive: true });
  writeWholeSync(file, `${JSON.stringify(record, undefined, 2)}\n`, { flush: true });
}
