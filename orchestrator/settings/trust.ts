import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { UsageError } from "../../system/errors.ts";
import { realPath } from "../../system/real-path.ts";
import { writeWholeSync } from "../../system/write-whole.ts";
import type { Findings } from "./findings.ts";
import { digest, fingerprint, type Grant, grantsOf, type Sources, withoutGrants } from "./grants.ts";
import { type Folders, storeFolder, type Where } from "./paths.ts";
import { foldersToProject } from "./source-folders.ts";

type TrustScope = Folders & Pick<Where, "cwd">;

/** What a person has trusted a folder with, as fingerprints. */
export interface TrustRecord {
  grants: string[];
  /** One that is not among these costs only itself and not the run, so they are kept apart. */
  reaches: string[];
  /** On a pool's machine, where the record is the sender's: the grants that must be there. */
  required?: string[];
}

/** As stored records have it. */
const REACH = "link ";
const WITHOUT = "without ";
const MAX_NAMED_FILES = 5;
const MAX_NAMED_KEYS_OF_A_KIND = 2;

/** The layers that apply: all in a trusted folder, and otherwise all but the grants. Throws if those have changed. */
export function applyTrust(sources: Sources, where: Folders, trusted: TrustRecord | undefined, findings: Findings) {
  const { layers, agentFiles } = sources;
  if (!trusted) {
    // What a package holds goes with the package.
    const grants = grantsOf({ layers: layers.filter((layer) => !layer.package), agentFiles }, where);
    if (grants.length > 0)
      findings.warn(
        `This folder is not trusted, so Brood goes without ${named(grants)}. To allow that, run \`brood trust\`.`,
      );
    return layers.map((layer) =>
      layer.inProject ? { ...layer, env: {}, values: withoutGrants(layer.values) } : layer,
    );
  }
  const grants = grantsOf(sources, where);
  const changed = grants.filter((grant) => !trusted.grants.includes(fingerprint(grant)));
  if (trusted.required) {
    const found = grants.map(fingerprint);
    if (changed.length === 0 && trusted.required.every((each) => found.includes(each))) return layers;
    throw new UsageError(
      `What the project starts or connects to here is not what the sender trusted: ${named(changed) || "a part is missing or turned off"}. ` +
        "Look it over where you send from, run `brood trust`, and send the run or add the schedule again.",
    );
  }
  if (grants.length === 0) return layers;
  // The `verify` and `hooks` of a broken file were not removed: its agent cannot run at all.
  const unread = agentFiles
    .filter(({ inProject, problem }) => inProject && problem)
    .flatMap(({ entry }) => [entry.verify, entry.hooks].filter(Boolean));
  const count = new Set(grants.map(fingerprint)).size + unread.length;
  if (changed.length === 0 && count >= trusted.grants.length) return layers;
  throw new UsageError(
    `What this project starts or connects to has changed since you trusted it: ${named(changed) || "a part was removed"}. ` +
      "Look it over, then run `brood trust` again.",
  );
}

/**
 * The project folder has a record, and so has each subfolder whose own files make a difference to the folder above. So
 * a change in one needs no new trust in the others. A record is the folder's path, for whoever looks in the store, and
 * then a fingerprint for each grant.
 */
export function recordTrust(grants: Grant[], reaches: Grant[], where: TrustScope): void {
  const path = recordPath(where);
  const isTop = where.cwd === where.project;
  const above = isTop ? new Set<string>() : entriesOf({ ...where, cwd: dirname(where.cwd) });
  const here = new Set([...grants.map(fingerprint), ...reaches.map((reach) => REACH + fingerprint(reach))]);
  const gone = [...above].filter((entry) => !here.has(entry) && !entry.startsWith(REACH));
  const entries = [...[...here].filter((entry) => !above.has(entry)), ...gone.map((entry) => WITHOUT + entry)];
  if (entries.length === 0 && !isTop) {
    rmSync(path, { force: true });
    return;
  }
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  writeWholeSync(path, [realPath(where.cwd), ...entries].join("\0"), { mode: 0o600 });
}

export function readTrust(where: TrustScope): TrustRecord | undefined {
  if (!existsSync(recordPath({ ...where, cwd: where.project }))) return undefined;
  const kindOf = (entry: string) => (entry.startsWith(REACH) ? "reaches" : "grants");
  const { grants = [], reaches = [] } = Object.groupBy(entriesOf(where), kindOf);
  return { grants, reaches };
}

export const isTrustedReach = (reach: Grant, trusted: TrustRecord | undefined) =>
  trusted?.reaches.includes(REACH + fingerprint(reach)) ?? false;

function entriesOf(where: TrustScope): Set<string> {
  const entries = new Set<string>();
  const paths = foldersToProject(where).map((cwd) => recordPath({ ...where, cwd }));
  for (const path of paths.toReversed().filter(existsSync)) {
    for (const entry of readFileSync(path, "utf8").split("\0").slice(1)) {
      if (entry.startsWith(WITHOUT)) entries.delete(entry.slice(WITHOUT.length));
      else entries.add(entry);
    }
  }
  return entries;
}

/** In one sentence, however many there are. */
function named(grants: Grant[]): string {
  const files = [...Map.groupBy(grants, ({ file }) => file)].map(([file, inFile]) => {
    const kinds = Map.groupBy(new Set(inFile.map(({ key }) => key)), (key) => key.split(/\W/)[0]);
    const keys = [...kinds].flatMap(([kind, all]) => (all.length > MAX_NAMED_KEYS_OF_A_KIND ? `the ${kind}` : all));
    return `${keys.join(", ")} in ${file}`;
  });
  const more = files.length > MAX_NAMED_FILES ? [`more in ${files.length - MAX_NAMED_FILES + 1} other files`] : [];
  return [...files.slice(0, MAX_NAMED_FILES - more.length), ...more].join("; ");
}

function recordPath({ project, cwd, env }: TrustScope): string {
  const key = [realPath(project), relative(project, cwd)].filter(Boolean).join("\0");
  return join(storeFolder(env), "trusted", digest(key));
}
