import { copyFileSync, existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { extract } from "tar";
import { UsageError } from "../../../../system/errors.ts";
import { Manifest } from "../manifest.ts";
import type { Source } from "../source.ts";
import { type InstallContext, runProgram } from "./program.ts";
import { copyFolder, sizeMeter } from "./tree.ts";

/** npm builds a dependency from git with that repository's own settings, so it is given no git to use. */
const SAFE = ["--ignore-scripts", "--git=false", "--allow-git=none", "--no-audit", "--no-fund", "--no-update-notifier"];
/** Older ones run a dependency's `prepare` script in spite of `--ignore-scripts`. */
const MIN_NPM = 11;
const FROM_REGISTRY = /^(npm:(@[\w.-]+\/)?[\w.-]+@?)?(?!\.)[\w .^~<>=*|+-]*$/;
const LOCK_FILES = ["npm-shrinkwrap.json", "package-lock.json"];

/** Unpacks a package from the user's registry, and returns its folder. */
export async function fetchFromNpm({ location, version = "latest" }: Source, context: InstallContext): Promise<string> {
  const [download, folder] = [emptyProject("download", {}, context), join(context.folder, "unpacked")];
  await npm(["pack", "--", `${location}@${version}`], download, context);
  const file = join(download, readdirSync(download).find((name) => name.endsWith(".tgz")) ?? "");
  const count = sizeMeter();
  mkdirSync(folder);
  await extract({
    file,
    cwd: folder,
    strip: 1,
    strict: true,
    preserveOwner: false,
    filter(path, { size, type }) {
      count(size);
      if (/Link$/.test(type)) throw new UsageError(`${path} is a link, which npm does not allow.`);
      return true;
    },
  });
  return folder;
}

/** What a package needs and does not hold. A foreign one comes from no registry. */
export function missingDependencies(root: string) {
  const manifest = Manifest.read(join(root, "package.json"));
  return (["dependencies", "optionalDependencies"] as const)
    .flatMap((list) =>
      Object.entries(manifest?.section(list).values ?? {}).map(([name, range]) => ({ list, name, range })),
    )
    .filter(({ name }) => !existsSync(join(root, "node_modules", name)))
    .map((each) => ({ ...each, isForeign: !FROM_REGISTRY.test(String(each.range)) }));
}

/** npm works beside the package, so that its `.npmrc` and its workspaces have no say. */
export async function installDependencies(root: string, context: InstallContext): Promise<void> {
  const wanted = missingDependencies(root).filter(({ isForeign }) => !isForeign);
  if (wanted.length === 0) return;
  const lists = { dependencies: {}, optionalDependencies: {} };
  for (const { list, name, range } of wanted) Object.assign(lists[list], { [name]: range });
  const folder = emptyProject("dependencies", lists, context);
  const version = (await runProgram(["npm", "--version"], folder, context)).trim();
  if (!(Number.parseInt(version, 10) >= MIN_NPM))
    throw new UsageError(
      `The package has dependencies, and npm ${version} cannot be kept from running their scripts. Use npm ${MIN_NPM} or later.`,
    );
  const lock = LOCK_FILES.map((name) => join(root, name)).find(existsSync);
  if (lock) copyFileSync(lock, join(folder, "package-lock.json"));
  // A Pi package's peers are Pi's own modules, which Brood stands in for.
  await npm(["install", "--omit=dev", "--legacy-peer-deps", "--no-global"], folder, context);
  const modules = join(folder, "node_modules");
  if (existsSync(modules)) copyFolder(modules, join(root, "node_modules"));
}

function emptyProject(name: string, manifest: object, context: InstallContext): string {
  const folder = join(context.folder, name);
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), JSON.stringify(manifest));
  return folder;
}

/** The variables also reach an npm that this one starts. */
function npm(args: string[], cwd: string, context: InstallContext): Promise<string> {
  const env = { ...context.env, npm_config_ignore_scripts: "true", npm_config_git: "false" };
  return runProgram(["npm", ...SAFE, "--loglevel=error", ...args], cwd, { ...context, env });
}
