import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Source } from "../source.ts";
import { type InstallContext, runProgram } from "./program.ts";

/** No hook of the user's runs, and a script keeps the line ends that it was written with. */
const SETTINGS = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.autocrlf=false", "gc.auto=0"];
const NO_PROMPTS = {
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  SSH_ASKPASS_REQUIRE: "never",
  GCM_INTERACTIVE: "never",
};
/** Started from a git hook, Brood inherits these for the person's own repository. */
const INHERITED = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY)$/;
const SHORT_COMMIT = /^[\da-f]{7,39}$/i;

/** Checks out one commit, and returns its folder. */
export async function fetchFromGit({ location, version = "HEAD" }: Source, context: InstallContext): Promise<string> {
  const folder = join(context.folder, "checkout");
  const env = {
    ...Object.fromEntries(Object.entries(context.env).filter(([name]) => !INHERITED.test(name))),
    ...NO_PROMPTS,
  };
  const git = (...args: string[]) =>
    runProgram(["git", ...SETTINGS.flatMap((setting) => ["-c", setting]), ...args], folder, { ...context, env });
  mkdirSync(folder);
  await git("init", "--quiet", "--template=");
  // A server hands out a commit only by its whole id.
  const isShort = SHORT_COMMIT.test(version);
  const wanted = isShort ? ["--tags", "--", location, "refs/heads/*:refs/*"] : ["--depth=1", "--", location, version];
  await git("fetch", "--quiet", "--no-recurse-submodules", ...wanted);
  await git("checkout", "--quiet", "--detach", isShort ? version : "FETCH_HEAD", "--");
  return folder;
}
