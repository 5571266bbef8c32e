import { describe, expect, test } from "vitest";
import { worked } from "./worked.ts";

const FILTER = "git config filter.case.clean 'tr A-Z a-z'; git config filter.case.smudge 'tr a-z A-Z'";
const UNCOMMITTED = "sed -i 1s/.*/mine/ list; echo mine > draft";

test.each([
  ["binary files", ":", "printf '\\0\\377' > b", "od -An -tx1 b", " 00 ff\n"],
  ["modes and links", ":", "chmod +x sub/a; ln -s sub/a l", "test -x l; readlink l", "sub/a\n"],
  ["a private file", "chmod 600 sub/a", "echo b >> sub/a; chmod +x sub/a", "stat -c %a sub/a", "700\n"],
  ["a private file that is moved", "chmod 640 list", "mv list moved", "stat -c %a moved", "640\n"],
  ["a private folder that is moved", "chmod 700 sub", "mv sub new", "stat -c %a new/a", "600\n"],
  [
    "files that the child only stops tracking",
    "echo mine >> list; echo mine > draft",
    "printf 'list\\ndraft\\n' >> .gitignore; git rm -rq --cached .; git add .",
    "tail -qn1 list draft .gitignore; git ls-tree --name-only $BRANCH",
    "mine\nmine\ndraft\n.gitignore\nsub\n",
  ],
  [
    "a merge of the person's own that is under way",
    "git switch -qc o; git mv sub new; git commit -qm o; git switch -q main; touch sub/n; git add .; git commit -qm n; ! git merge o",
    "echo b > b",
    "cat b",
    "b\n",
  ],
  ["a new private file", ":", "echo b > b; chmod 600 b", "stat -c %a b", "600\n"],
  ["a file that becomes a folder", ":", "rm sub/a; mkdir sub/a; echo b > sub/a/b", "cat sub/a/b", "b\n"],
  ["a folder that becomes a link", ":", "mv sub new; ln -s new sub", "readlink sub; cat sub/a", "new\na\n"],
  ["a folder that is emptied", ":", "rm -r sub", "ls", "list\n"],
  ["a branch named brood", "git switch -qc brood", "echo b > b", "cat b", "b\n"],
  ["odd names", ":", "echo x > ' é*\"'", "cat ' é*\"'", "x\n"],
  ["CRLF", "printf 'a\\r\\n' > c", "printf 'b\\r\\n' >> c", "cat c", "a\r\nb\r\n"],
  ["a strict safecrlf", "git config core.autocrlf true; git config core.safecrlf true", "echo b > b", "cat b", "b\r\n"],
  ["a filter", `${FILTER}; echo 'b filter=case' > .gitattributes`, "echo Word > b", "cat b", "WORD\n"],
  ["new attributes", "touch .gitattributes", "echo 'b eol=crlf' > .gitattributes; echo b > b", "cat b", "b\r\n"],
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
  [
    "a sparse checkout",
    "git sparse-checkout set --sparse-index in",
    "mkdir out2; echo b > out2/b",
    "ls; git status --short",
    "list\nout2\n?? out2/\n",
  ],
  ...["--assume-unchanged", "--skip-worktree"].map((flag) => [
    `an edit that ${flag} hides`,
    `git update-index ${flag} list; sed -i 1s/.*/mine/ list`,
    "sed -i 5s/.*/theirs/ list",
    "echo $(cat list)",
    "mine 2 3 4 theirs\n",
  ]),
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
  ["file, by making its folder a link", "sub/my.env", "mv sub new; ln -s new sub"],
  ["file, by making its folder a file", "sub/deep/my.env", "rm -r sub; touch sub"],
])("a merge does not overwrite an ignored %s", async (_, path, work) => {
  const { world, merge, sh } = await worked(":", `echo b > b; ${work}`);
  world.write(path, "precious");
  await expect(merge()).rejects.toThrow(/conflict.*nothing was changed/);
  expect([world.read(path), sh("git status --short")]).toEqual(["precious", ""]);
});

test("a git that is too old to merge is named, and changes nothing", async () => {
  const { world, merge, sh } = await worked(":", "echo b > b");
  const shim = `#!/bin/sh\ncase " $* " in *" merge-tree "*) exit 129;; esac\nexec ${sh("command -v git").trim()} "$@"\n`;
  world.write("../old/git", shim);
  sh("chmod +x ../old/git");
  world.env.PATH = `${world.folder}/old:${world.env.PATH}`;
  await expect(merge()).rejects.toThrow(/^Merging needs git 2\.38 [^.]*, so nothing was changed\./);
  expect(sh("git status --short")).toBe("");
});

test("what the person saves while git is at work is merged, not overwritten", async () => {
  const { sh, merge, world } = await worked("echo 'list filter=save' > .gitattributes", "sed -i 5s/.*/theirs/ list");
  const once = `if mkdir ${world.folder}/saved; then sed -i 1s/.*/mine/ ${world.cwd}/list; fi`;
  sh(`git config filter.save.smudge '${once}; cat'`);
  await merge();
  expect(sh("echo $(cat list)")).toBe("mine 2 3 4 theirs\n");
});

test("what a filter keeps from git is copied before a merge replaces its file", async () => {
  const { world, merge } = await worked(
    "echo 'list filter=strip' > .gitattributes; git config filter.strip.clean 'sed /local/d'; echo local >> list",
    "sed -i 1d list",
  );
  const { copied } = await merge();
  expect([copied.paths, world.read(`${copied.folder}/list`)]).toEqual([["list"], "1\n2\n3\n4\n5\nlocal\n"]);
});

test("a file that git ignores is merged a second time", async () => {
  const { world, merge, workOn } = await worked(":", "echo 1 > out; git add -f out");
  await merge();
  await workOn("echo 2 >> out");
  await merge();
  expect(world.read("out")).toBe("1\n2\n");
});

test("a merge that empties the working folder leaves it there", async () => {
  const { sh, merge } = await worked(":", "mv a ..", { folder: "sub" });
  await merge();
  expect(sh("ls sub; cat a")).toBe("a\n");
});

test("a merge does not change what the sandbox keeps read-only", async () => {
  const { world, merge } = await worked(":", "echo changed > a", { folder: "sub" });
  await expect(merge([`${world.cwd}/sub/a`])).rejects.toThrow("keeps sub/a read-only");
  expect(world.read("sub/a")).toBe("a\n");
  expect((await merge([`${world.cwd}/sub/ab`])).files).toEqual([{ path: "sub/a", change: "modified" }]);
});

test("a name that is not UTF-8 reaches the branch, and stops the merge", async () => {
  const { sh, merge } = await worked(":", "touch b \"$(printf 'caf\\351')\"");
  await expect(merge()).rejects.toThrow(/not UTF-8.*nothing was changed/);
  expect(sh("git diff --name-only HEAD $BRANCH; git status --short")).toBe('b\n"caf\\351"\n');
});

test("a folder that the repository ignores gets no worktree", async () => {
  await expect(worked("mkdir out", ":", { folder: "out" })).rejects.toThrow(/ignores out/);
});

describe("a merge brings only what the child changed", () => {
  const HISTORY = `git branch old; git switch -qc other; touch foreign; git add .; git commit -qm foreign; git switch -q main
    touch newer; git add .; git commit -qm newer`;
  const WORK = "sed -i 5s/.*/theirs/ list; touch work";

  test.each([
    `git checkout -qb fix main; ${WORK}`,
    `git checkout -qb fix old; ${WORK}; git add .; git commit -qm work`,
    `git checkout -q other; ${WORK}`,
    `git reset -q --hard HEAD~2; git clean -qfd; ${WORK}`,
    `${WORK}; git reset -q main`,
    `${WORK}; git add .; git commit -q --amend -m work`,
    `${WORK}; git add .; git commit -qm work; git rebase -q other`,
    `git stash -qu; git checkout -q old; git checkout -q -; ${WORK}`,
    `git revert --no-edit HEAD; ${WORK}`,
    `git revert -n HEAD; ${WORK}`,
    `git revert --no-commit HEAD; git commit -qm undo; ${WORK}`,
    `git restore --source=main .; ${WORK}`,
    `BASE=main; git restore --source "$BASE" .; ${WORK}`,
    `git checkout -q $(git merge-base HEAD main) -- .; ${WORK}`,
    `git show main:list > list; ${WORK}`,
    `echo list | xargs git checkout -q main --; ${WORK}`,
    `git checkout -q main -- . && ${WORK}`,
    `git read-tree -u --reset HEAD~1; ${WORK}`,
    `git checkout -qb fix old; git merge -q main; ${WORK}`,
  ])("after %s", async (work) => {
    const { sh, merge } = await worked(`${HISTORY}; ${UNCOMMITTED}`, work);
    await merge();
    expect(sh("echo $(ls) $(cat list draft)")).toBe("draft list newer sub work mine 2 3 4 theirs mine\n");
    expect(sh("git diff --name-only HEAD $BRANCH; git show $BRANCH:list")).toBe("list\nwork\n1\n2\n3\n4\ntheirs\n");
  });

  test("which may well be the person's uncommitted lines and files", async () => {
    const work = "git checkout -qb fix HEAD; git checkout -q HEAD -- .; git checkout -q list draft; git restore sub";
    const { sh, merge } = await worked(UNCOMMITTED, `${work}; rm draft; sed -i s/mine/1/ list`);
    await merge();
    expect(sh("git status --short")).toBe("");
  });

  test.each([
    "git checkout -q main -- sub/a",
    "git restore -s main sub",
    "git revert -n HEAD~9 || :",
    "echo 'git checkout main -q' >/dev/null",
  ])("and all of it, after %s", async (restore) => {
    const { sh, merge, notes } = await worked(
      `${UNCOMMITTED}; touch more`,
      `${restore}; rm draft; sed -i s/mine/ours/ list`,
    );
    expect(notes).toMatch(/^The agent removed or undid.*: draft\n/);
    await merge();
    expect(sh("echo $(ls) $(head -n1 list)")).toBe("list more sub ours\n");
    expect(sh(`${/`(git restore.*)FILE/.exec(notes)[1]} draft; cat draft`)).toBe("mine\n");
  });

  test("also when it is continued after a restore", async () => {
    const { sh, merge, notes, workOn } = await worked(UNCOMMITTED, "git restore -s main .; touch debug work");
    expect(notes).toMatch(/a merge keeps those changes: draft, list$/);
    await workOn("rm debug draft");
    await merge();
    expect(sh("echo $(ls) $(head -n1 list)")).toBe("list sub work mine\n");
  });

  test.each(["-b fix main", "main list"])(
    "and after checkout %s, the person's uncommitted lines are a conflict",
    async (where) => {
      const { sh, merge } = await worked(UNCOMMITTED, `git checkout -q ${where}; sed -i 1s/.*/theirs/ list`);
      await expect(merge()).rejects.toThrow("conflict in list");
      sh("git checkout list");
      await merge();
      expect(sh("head -qn1 list draft")).toBe("theirs\nmine\n");
    },
  );
});
