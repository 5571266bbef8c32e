import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";
import { signal } from "../../system/processes.ts";
import { USED_STORE } from "./build-once.ts";
import { expectWhole, parseLines } from "./journal.ts";
import { startModel } from "./model.ts";
import { processesWith, startProgram } from "./program.ts";

export const ROOT = join(import.meta.dirname, "../..");
export const BROOD = [process.execPath, join(ROOT, "dist/brood.js")];

/**
 * A user's machine for one test: a home, a project folder, a clean environment, and settings that point at a
 * scripted model. With `git`, the project is a repository with `files` committed. It is put away when the test ends.
 */
export async function createWorld(script = {}, { api, settings = {}, files = {}, env: extra = {}, git = false } = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "brood-test-")));
  const [home, cwd, store, temporary] = ["home", "project", "store", "tmp"].map((name) => join(folder, name));
  const model = await startModel(script, { api });
  const env = {
    PATH: process.env.PATH,
    LANG: "C.UTF-8",
    HOME: home,
    TMPDIR: temporary,
    BROOD_HOME: store,
    // Each world would otherwise compile every program anew, in its own temporary folder.
    NODE_COMPILE_CACHE: join(ROOT, "node_modules/.cache/compiled"),
    // Marks every process that this world starts, however far down.
    TEST_WORLD: folder,
    BROOD_TEST_PROCESS_TABLE: process.env.BROOD_TEST_PROCESS_TABLE,
    ...extra,
  };
  const leftovers = () => processesWith(`TEST_WORLD=${folder}`);

  onTestFinished(async () => {
    await expect.poll(() => leftovers().filter(({ pid }) => signal(pid, "SIGKILL"))).toEqual([]);
    await model.close();
    if (process.getuid() !== 0) execFileSync("chmod", ["-R", "u+rwX", folder]);
    rmSync(folder, { recursive: true, force: true });
    expect(model.refusals).toEqual([]);
  });

  const world = {
    folder,
    home,
    cwd,
    store,
    env,
    model,
    leftovers,
    read: (path) => readFileSync(resolve(cwd, path), "utf8"),
    exists: (path) => existsSync(resolve(cwd, path)),
    write(path, content) {
      mkdirSync(dirname(resolve(cwd, path)), { recursive: true });
      writeFileSync(resolve(cwd, path), content);
    },
    git: (...args) => execFileSync("git", args, { cwd, env, encoding: "utf8" }),

    /** Replaces the user's own settings. The scripted model stays, and retries are quick. */
    configure({ providers, retry, ...rest }) {
      const all = {
        ...model.settings,
        providers: { ...model.settings.providers, ...providers },
        retry: { baseDelay: "10ms", ...retry },
        ...rest,
      };
      world.write(join(home, ".config/brood/config.yaml"), JSON.stringify(all));
    },

    /** Starts any program here. With `input: null` its standard input stays open. */
    spawn: (command, options = {}) => startProgram(command, { cwd, ...options, env: { ...env, ...options.env } }),

    /** Starts `brood ARGS`. A last argument may be `{ input, env, cwd }`. */
    start(...args) {
      const options = typeof args.at(-1) === "object" ? args.pop() : {};
      return world.spawn([...BROOD, ...args], options);
    },

    /** Runs `brood ARGS` to its end: `{ status, signal, stdout, stderr }`. */
    brood: (...args) => world.start(...args).exited,

    /** Runs a task to its end, and checks that its journal is whole and that no process is left. */
    async run(task, ...flags) {
      const exit = await world.brood("run", "--json", task, ...flags);
      const events = parseLines(exit.stdout);
      expect(events, exit.stderr).not.toEqual([]);
      expectWhole(events);
      expect(leftovers()).toEqual([]);
      return { ...exit, events, outcome: events.at(-1) };
    },

    /** A stored run's events. */
    async journal(run = "last") {
      const { status, stdout, stderr } = await world.brood("events", run);
      expect(status, stderr).toBe(0);
      return parseLines(stdout);
    },
  };

  for (const path of [join(cwd, ".brood"), temporary]) mkdirSync(path, { recursive: true });
  if (existsSync(USED_STORE)) cpSync(USED_STORE, store, { recursive: true });
  world.configure(settings);
  world.write(join(home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n");
  for (const [path, content] of Object.entries(files)) world.write(path, content);
  if (git) {
    world.git("init", "--quiet", "--initial-branch=main");
    world.git("add", "--all");
    world.git("commit", "--quiet", "--allow-empty", "--message=Start");
  }
  return world;
}
