import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, UsageError } from "../../../../system/errors.ts";
import { removeFolder } from "../../../../system/remove-folder.ts";
import { Findings } from "../../findings.ts";
import { digest } from "../../grants.ts";
import { readLayers } from "../../layers.ts";
import { suggest } from "../../nearest.ts";
import { projectFolder } from "../../project.ts";
import { readContents } from "../contents.ts";
import { locatePackage } from "../locate.ts";
import { nameOfSource, originOf, parseSource, plainName, type Source, showSource } from "../source.ts";
import {
  copiesFolder,
  dataFolder,
  findInstalled,
  type Installed,
  readShelf,
  recordFile,
  type Shelf,
  storedEntry,
  writeRecord,
} from "../store.ts";
import { fetchFromGit } from "./git.ts";
import { fetchFromNpm, installDependencies } from "./npm.ts";
import { type Preview, previewPackage } from "./preview.ts";
import { checkPackage, copyPackage } from "./tree.ts";

const TIME_LIMIT_MINUTES = 5;
/** A run that began before an update goes on with the files that it began with. */
const KEEP_OLD_COPIES_MS = 7 * 24 * 60 * 60_000;

export interface Request {
  cwd: string;
  env: NodeJS.ProcessEnv;
  signal?: AbortSignal;
}

/** Installs a package for all of this user's runs, or changes nothing. */
export async function addPackage(written: string, request: Request) {
  const source = parseSource(written, request.cwd, request.env);
  return { source: showSource(source), ...(await install(source, "added", request)) };
}

/** Fetches those of the project's `packages` that are not on this machine, and returns their sources. */
export async function fetchProjectsPackages(request: Request): Promise<string[]> {
  const { cwd, env } = request;
  const sources = readLayers({ project: projectFolder(cwd), env }, cwd, {})
    .filter(({ inProject }) => inProject)
    .flatMap(({ folder, values }) => (values.packages ?? []).map((written) => parseSource(written, folder, env)))
    .filter((source) => source.kind !== "path" && !findInstalled(showSource(source), env));
  for (const source of sources) await install(source, "fetched", request);
  return sources.map(showSource);
}

/** Returns its name, and the folder of any data that it has stored, which stays. */
export async function removePackage(written: string, { cwd, env }: Request): Promise<{ name: string; data?: string }> {
  const added = readShelf("added", env);
  const found =
    added.find(({ name }) => name.toLowerCase() === plainName(written).toLowerCase()) ??
    added.find(({ origin }) => origin === originOf(parseSource(written, cwd, env)));
  if (!found) {
    const names = added.map(({ name }) => name);
    const others = "A package that the settings or another program name is taken out there.";
    throw new UsageError(`\`brood add\` has installed no package "${written}". ${suggest(written, names)} ${others}`);
  }
  rmSync(found.file);
  await removeFolder(dirname(found.root));
  await removeOldCopies(env);
  const data = dataFolder(found.name, env);
  return { name: found.name, data: existsSync(data) && readdirSync(data).length > 0 ? data : undefined };
}

async function install(source: Source, shelf: Shelf, request: Request): Promise<Preview & { isUpdate: boolean }> {
  const { env } = request;
  const copy = randomBytes(6).toString("hex");
  const folder = join(copiesFolder(env), copy);
  const late = AbortSignal.timeout(TIME_LIMIT_MINUTES * 60_000);
  const context = { folder: join(folder, ".work"), env, signal: AbortSignal.any([late, request.signal ?? late]) };
  mkdirSync(context.folder, { recursive: true, mode: 0o700 });
  try {
    const top = source.kind === "path" ? source.location : await FETCHERS[source.kind](source, context);
    const located = locatePackage(top, source);
    const { name } = readContents(
      { ...located, name: nameOfSource(source), inProject: false },
      env,
      new Findings(),
    ).package;
    const [shown, origin] = [showSource(source), originOf(source)];
    const key = shelf === "added" ? name.toLowerCase() : digest(shown);
    const file = recordFile(shelf, key, env);
    const replaced = shelf === "added" ? replacedBy(file, origin, env) : [];

    const root = join(folder, name);
    const ignored = await copyPackage(located.root, top, root);
    // An absolute link stayed inside the original, and does not stay inside the copy.
    await checkPackage(root);
    await installDependencies(root, context);
    await checkPackage(root);
    const entry = located.entry && storedEntry(root, located.entry.values);
    const preview = previewPackage({ root, name, entry }, env);
    for (const link of ignored)
      preview.findings.drop(link, "the link: it leads out of the package, and git ignores it");
    await removeFolder(context.folder);
    context.signal.throwIfAborted();
    await removeOldCopies(env);
    for (const old of replaced.filter(({ root }) => existsSync(root)))
      utimesSync(dirname(old.root), new Date(), new Date());
    writeRecord(file, { name, source: shown, origin, copy, entry: entry?.values });
    for (const old of replaced.filter((each) => each.file !== file)) rmSync(old.file, { force: true });
    return { ...preview, isUpdate: replaced.length > 0 };
  } catch (error) {
    await removeFolder(folder);
    const cause = late.aborted ? `It took over ${TIME_LIMIT_MINUTES} minutes.` : messageOf(error);
    // Its files are gone, so they go by their names in the package.
    const plain = cause.replace(new RegExp(`\\S*/copies/${copy}/(\\.work/)?[^/\\s]+/`, "g"), "");
    throw new UsageError(`${showSource(source)} was not installed. ${plain}`, { cause: error });
  }
}

const FETCHERS = { git: fetchFromGit, npm: fetchFromNpm };

/** Another package of the same name may hold the user's guards, so it is not replaced unasked. */
function replacedBy(file: string, origin: string, env: NodeJS.ProcessEnv): Installed[] {
  const added = readShelf("added", env);
  const other = added.find((each) => each.file === file && each.origin !== origin);
  if (!other) return added.filter((each) => each.origin === origin);
  throw new UsageError(
    `A package named ${other.name} came from ${other.source}. To replace it, first run \`brood remove ${other.name}\`.`,
  );
}

/** Also those of an installation that was killed. */
async function removeOldCopies(env: NodeJS.ProcessEnv): Promise<void> {
  const used = [...readShelf("added", env), ...readShelf("fetched", env)].map(({ copy }) => copy);
  for (const copy of readdirSync(copiesFolder(env)).filter((name) => !used.includes(name))) {
    const folder = join(copiesFolder(env), copy);
    const changedAt = statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - changedAt > KEEP_OLD_COPIES_MS) await removeFolder(folder);
  }
}
