import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { mergeWorktree } from "../../orchestrator/worktrees/merge.ts";
import { closeWorktree, openWorktree, planWorktree, takeSnapshot } from "../../orchestrator/worktrees/worktree.ts";
import { createWorld } from "../support/world.ts";

/** A repository that `before` has prepared, and a closed worktree in which `work` was done. */
async function worked(before, work, folder = ".") {
  const world = await createWorld({}, { git: true, files: { ".gitignore": "*.env\nmodules/\nout\n", "sub/a": "a\n" } });
  const sh = (command, cwd = world.cwd) => execFileSync("sh", ["-ec", command], { cwd, env: world.env }).toString();
  sh(before);
  const place = { cwd: join(world.cwd, folder) };
  const worktree = planWorktree(await takeSnapshot(place), { id: "run", folder: world.store }, "1.1");
  await openWorktree(worktree);
  sh(work, worktree.cwd);
  await closeWorktree(worktree, "Work");
  return { world, sh, merge: (frozen) => mergeWorktree(worktree, worktree.base, place, frozen) };
}

test.each([
  ["binary files", ":", "printf '\\0\\377' > b", "od -An -tx1 b", " 00 ff\n"],
  ["modes and links", ":", "chmod +x sub/a; ln -s sub/a l", "test -x l; readlink l", "sub/a\n"],
  ["a file that becomes a folder", ":", "rm sub/a; mkdir sub/a; echo b > sub/a/b", "cat sub/a/b", "b\n"],
  ["a branch named brood", "git switch -qc brood", "echo b > b", "cat b", "b\n"],
  ["odd names", ":", "echo x > ' é*\"'", "cat ' é*\"'", "x\n"],
  ["CRLF", "printf 'a\\r\\n' > c", "printf 'b\\r\\n' >> c", "cat c", "a\r\nb\r\n"],
  [
    "a strict core.safecrlf",
    "git config core.autocrlf true; git config core.safecrlf true",
    "echo b > b",
    "cat b",
    "b\r\n",
  ],
  ["a repository that the child made", ":", "git init -q n; git init -q n/m; echo x > n/m/x", "cat n/m/x", "x\n"],
  ["a repository with no commit in the project", "git init -q n; touch n/x", "echo b > b", "cat b; ls n", "b\nx\n"],
  [
    "a new file in an ignored folder",
    "mkdir out; touch out/a",
    "mkdir out; touch out/b; git add -f out",
    "ls out",
    "a\nb\n",
  ],
  [
    "a submodule",
    "git init -q m; touch m/x; git -C m add x; git -C m commit -qm x; git submodule add -q ./m m; git commit -qm m",
    "echo b > b",
    "git status --short; ls m",
    "?? b\nx\n",
  ],
])("a merge copes with %s, and changes nothing the second time", async (_, before, work, look, seen) => {
  const { sh, merge } = await worked(before, work);
  await merge();
  expect((await merge()).files).toEqual([]);
  expect(sh(look)).toBe(seen);
});

test.each([
  ["file", "my.env", "echo theirs > my.env; git add -f my.env"],
  ["folder, with a link", "modules/a", "ln -s elsewhere modules"],
  ["file, with a folder", "out", "rm .gitignore; mkdir out; touch out/a"],
])("a merge does not overwrite an ignored %s", async (_, path, work) => {
  const { world, merge } = await worked(":", work);
  world.write(path, "precious");
  await expect(merge()).rejects.toThrow(/conflict/);
  expect(world.read(path)).toBe("precious");
});

test("a merge does not change what the sandbox keeps read-only", async () => {
  const { world, merge } = await worked(":", "echo changed > a", "sub");
  await expect(merge([join(world.cwd, "sub/a")])).rejects.toThrow("keeps sub/a read-only");
  expect(world.read("sub/a")).toBe("a\n");
  expect((await merge([join(world.cwd, "sub/ab")])).files).toEqual(["sub/a"]);
});

test("a folder that the repository ignores gets no worktree", async () => {
  await expect(worked("mkdir out", ":", "out")).rejects.toThrow(/ignores out/);
});
