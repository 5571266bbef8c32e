import { chmodSync, cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { bash } from "../../../support/calls.ts";
import { LINES, reviewWorld } from "../checkpoints/review.ts";

/** A repository with the file `a`, and what tests of branches do in it. */
export async function branchWorld(script, { files, ...options } = {}) {
  const world = await reviewWorld(script, { git: true, files: { a: LINES, ...files }, ...options });
  const folder = () => join(world.store, "runs", readdirSync(join(world.store, "runs")).sort().at(-1));
  return {
    ...world,
    runFolder: folder,
    id: () => folder().split("-").at(-1),
    land: (...args) => world.brood("merge", "last", "--branch", "out", ...args),
    /** Must exit 0. Resolves to what it printed. */
    landed: async (...args) => (await world.merge("--branch", "out", ...args)).stdout,
    subjects: () => world.sh("git log --reverse --format=%s main..out").split("\n").filter(Boolean),
    changed: () => world.sh("git diff --name-only main...out").split("\n").filter(Boolean),
    onBranch: (path) => world.git("show", `out:${path}`).trim().split(/\n+/).join(" "),
    branches: () => world.sh("git for-each-ref --format='%(refname:short)' refs/heads").split("\n").filter(Boolean),
    hook(path, body) {
      world.write(path, `#!/bin/sh\n${body}\n`);
      chmodSync(join(world.cwd, path), 0o755);
    },
    /** Returns the function that puts the store back as it is now. */
    saveStore() {
      cpSync(world.store, `${world.store}-saved`, { recursive: true });
      return () => world.sh('rm -rf "$BROOD_HOME"; cp -a "$BROOD_HOME-saved" "$BROOD_HOME"');
    },
  };
}

/** A batch of Task1, Task2 and so on, in worktrees. Each is a command or a list of replies. `before` is a script. */
export async function startBatch(tasks, { before = ":", flags = [], ...options } = {}) {
  const replies = (task) => (typeof task === "string" ? [bash(task), "Done."] : task);
  const script = Object.fromEntries(tasks.map((task, index) => [`Task${index + 1}`, replies(task)]));
  const world = await branchWorld(script, options);
  world.sh(before);
  world.write("../tasks.txt", Object.keys(script).join("\n"));
  return { ...world, started: world.start("batch", "../tasks.txt", "--worktree", "--json", ...flags) };
}

export async function batch(tasks, options) {
  const world = await startBatch(tasks, options);
  await world.started.exited;
  return world;
}

/** One agent that has run the first command, and runs the next each time that it is continued. */
export async function continued(commands, { before = ":", ...options } = {}) {
  const world = await branchWorld(
    commands.flatMap((command, index) => [bash(command), `Answer ${index + 1}.`]),
    options,
  );
  world.sh(before);
  await world.run("Work", "--worktree");
  const goOn = async () => expect(await world.brood("resume", "--message", "More")).toMatchObject({ status: 0 });
  return { ...world, goOn };
}
