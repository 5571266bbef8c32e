import { describe, expect, test } from "vitest";
import { branchOf } from "../../../state/tree.ts";
import { worked } from "./worked.ts";

const UNCOMMITTED = "sed -i 1s/.*/mine/ list; echo salaries > draft";
const PUSHED = "git rev-list --objects --branches --tags";

describe("the branch", () => {
  test("has the child's commits on top of the person's HEAD, and nothing of theirs that is uncommitted", async () => {
    const { sh, notes } = await worked(
      UNCOMMITTED,
      "git switch -qc own; sed -i 5s/.*/theirs/ list; git commit -qam 'My reason'; touch b",
    );
    expect(sh("git log --format='%an: %s' $BRANCH")).toBe("Brood: Agent 1: Work\nTest: My reason\nTest: Start\n");
    expect(sh("echo $(git show $BRANCH:list own:list)")).toBe("1 2 3 4 theirs 1 2 3 4 theirs\n");
    expect([sh(PUSHED).includes("draft"), notes]).toEqual([false, ""]);
  });

  test.each([":", UNCOMMITTED])(
    "has no secret that the child added, in a file or a message, after %j",
    async (before) => {
      const secrets = { TOKEN: "made-up-token-4711" };
      const { sh, notes, merge } = await worked(
        before,
        `git switch -qc own; echo ${secrets.TOKEN} > dump; echo 6 > old; git add dump old; git commit -qm "Use $(cat dump)"; cat dump >> sub/a`,
        { secrets },
      );
      expect(sh("git log -p --branches ^main")).not.toContain(`+${secrets.TOKEN}`);
      expect(sh("git log --format=%s --name-only main..$BRANCH")).toBe("Agent 1: Work\nUse [key]<TOKEN>\n\nold\n");
      expect(notes).toMatch(/put a secret in these files.*: dump, sub\/a$/);
      await merge();
      expect(sh("cat dump")).toBe(`${secrets.TOKEN}\n`);
    },
  );

  test("has a moved file whose secret the person had committed", async () => {
    const secrets = { PASSWORD: "postgres123", TOKEN: "made-up-token-4711" };
    const { sh, notes } = await worked(
      "echo password: postgres123 > old; git add old; git commit -qm Old",
      `git mv old new; echo ${secrets.TOKEN} > dump`,
      { secrets },
    );
    expect(sh("git diff --name-status main $BRANCH")).toBe("R100\told\tnew\n");
    expect(notes).toMatch(/put a secret in .*: dump$/);
  });

  test("is not there to be pushed while the child works", async () => {
    await worked(UNCOMMITTED, `test -e draft; ! ${PUSHED} | grep draft`);
    expect((await worked(UNCOMMITTED, ":")).sh("git for-each-ref --format='%(refname)'")).toBe("refs/heads/main\n");
  });

  test.each(["echo more >> draft", "mv draft moved"])(
    "lacks an untracked file after %s, which is merged",
    async (work) => {
      const { sh, notes, merge } = await worked(UNCOMMITTED, `${work}; sed -i 1s/$/!/ list`);
      expect(notes).toMatch(/no branch may publish.*: (draft|moved)\n.*uncommitted edits.*: list$/);
      expect(sh("git log -p --branches")).not.toContain("salaries");
      await merge();
      expect(sh("head -n1 list; cat draft moved || :")).toBe(
        `mine!\nsalaries\n${work.includes("more") ? "more\n" : ""}`,
      );
    },
  );

  test.each([
    ["a copy", "cp draft copy"],
    ["a copy of one that it then changes", "cp draft copy; echo more >> draft"],
    ["a copy over a tracked file", "cp draft sub/a"],
    [
      "a checkout of its own",
      "git worktree add -qb own ../w; git -C ../w commit -qm w --allow-empty; git worktree remove ../w",
    ],
    ["a copy with a change", "mv draft moved; echo more >> moved"],
    ["a squashed branch", "git switch -qc own; git reset -q --soft main; git commit -qm all"],
    ["an amended one", "git switch -qc own; echo more >> draft; git commit -qa --amend -m all"],
    ["a rebased one", "git switch -qc own; git rebase -q other"],
    ["a setting that garbles git's log", "git config i18n.logOutputEncoding UTF-16"],
    ["tags", "git tag plain; git commit -q --allow-empty -m next; git tag -am Release annotated"],
  ])("nor any other ref has an untracked file after %s", async (_, work) => {
    const other = "git switch -qc other; git commit -qm other --allow-empty; git switch -q main";
    const before = `${other}; seq -f salary%g 30 > draft`;
    const { sh } = await worked(before, `${work}; touch b`);
    expect(sh("git ls-tree --name-only $BRANCH b; git fsck --no-dangling")).toBe("b\n");
    expect(sh(`${PUSHED} | cut -d' ' -f1 | git cat-file --batch`)).not.toContain("salary");
  });

  test.each([
    "sed 1d list > a.orig",
    "cp list a.orig; cp list z.orig",
    "sed -i 1d list; cp list a.orig; cp list z.orig",
  ])("has an edit of a file that an untracked one is much like: %s", async (copy) => {
    const before = `seq -f line%g 40 > list; git commit -qam long; ${copy}`;
    const { sh, notes } = await worked(before, "echo more >> list");
    expect([sh("git show $BRANCH:list | tail -n1"), notes]).toEqual(["more\n", ""]);
  });

  test("is said to have the person's edits in a copy of their file", async () => {
    expect((await worked(UNCOMMITTED, "cp list copy")).notes).toMatch(/uncommitted edits.*: copy$/);
  });

  test("keeps what the person has committed meanwhile, when the child merges that", async () => {
    const commit = "(cd $HOME/../project; git add .; git commit -qm mine)";
    const { sh } = await worked(
      UNCOMMITTED,
      `${commit}; touch b; git add b; git commit -qm b; git merge -q main; touch c`,
    );
    expect(sh("git merge -q --ff-only $BRANCH; git diff --name-only HEAD@{1}; head -qn1 list draft")).toBe(
      "b\nc\nmine\nsalaries\n",
    );
  });

  test("and a branch or tag of the person's is never moved", async () => {
    const commit =
      "(cd $HOME/../project; git switch -qc wip; git add .; git commit -qm wip; git tag v1; git switch -q main)";
    const { sh } = await worked(UNCOMMITTED, `${commit}; git checkout -qb fix main; git merge -q wip; touch b`);
    expect(sh("git show wip:draft v1:draft")).toBe("salaries\nsalaries\n");
  });

  test.each(["git commit -qa --amend -m all", "git reset -q --soft main; git commit -qam all"])(
    "and the child's own lacks the person's edit after %s",
    async (squash) => {
      const { sh } = await worked(
        "sed -i 1s/.*/mine/ list",
        `git switch -qc own; sed -i 5s/.*/theirs/ list; ${squash}`,
      );
      expect(sh("echo $(git show own:list)")).toBe("1 2 3 4 theirs\n");
    },
  );

  test("and a continued child's own lack untracked files, while the person's stay", async () => {
    const { sh, workOn, worktree } = await worked(UNCOMMITTED, "touch one");
    sh(`git branch whole ${worktree.closed.commit}`);
    await workOn("git switch -qc own; git tag v1; touch two");
    const has = (ref) => sh(`echo $(git ls-tree --name-only ${ref} draft one)`);
    expect(["own", "v1", "whole"].map(has)).toEqual(["one\n", "one\n", "draft one\n"]);
  });

  test("and a branch that a worktree still builds on is left to it", async () => {
    const sibling =
      "git worktree add -qb side $HOME/w; cd $HOME/w; git commit -qm side --allow-empty; git switch -q --detach";
    const { sh, notes } = await worked(UNCOMMITTED, `touch b; ${sibling}`);
    expect([sh("git rev-parse side"), notes]).toEqual([sh("git -C $HOME/w rev-parse HEAD"), ""]);
  });

  test("lacks an ignored file of the set-up's that a new .gitignore uncovers", async () => {
    const { worktree } = await worked(":", "echo other > .gitignore", { setUp: "echo KEY > my.env" });
    expect(worktree.files).toEqual([".gitignore"]);
  });

  test("stays where it is while the person has it checked out", async () => {
    const { sh, workOn, merge, worktree } = await worked(":", "touch one");
    sh("git switch -q $BRANCH");
    expect(await workOn("touch two")).toContain("is checked out in");
    expect(sh(`git status --short; git diff --name-only HEAD ${branchOf(worktree)}`)).toBe("two\n");
    expect((await merge()).files).toEqual([{ path: "two", change: "added" }]);
  });

  test("is made though a git that was killed has left its lock", async () => {
    const { worktree } = await worked(":", "touch b $(git rev-parse --git-dir)/HEAD.lock");
    expect(worktree.files).toEqual(["b"]);
  });

  test("takes commits from the person, which a continued child and a merge both get", async () => {
    const { sh, workOn, merge } = await worked(UNCOMMITTED, "echo one > b");
    const commit = (name) =>
      `git worktree add -q $HOME/${name} $BRANCH; cd $HOME/${name}; touch ${name}; git add .; git commit -qm ${name}; git switch -q --detach`;
    sh(commit("between"));
    expect(await workOn(`test -e between; echo two >> b; (${commit("meanwhile")})`)).toMatch(
      /are now on brood\/\w+\/1-/,
    );
    await merge();
    expect(sh("echo $(ls) $(cat b)")).toBe("b between draft list sub one two\n");
    expect(sh("git log --branches --format=%s")).toContain("meanwhile");
  });
});

describe("work that no merge brings is kept and named", () => {
  test("ignored files, but not the set-up's, nor installed packages", async () => {
    const { sh, notes, workOn, worktree } = await worked(
      ":",
      "echo findings > out/notes.md; echo more >> changed.env; mkdir node_modules; cd node_modules; touch $(seq 1001)",
      { setUp: "mkdir -p out; touch out/built changed.env" },
    );
    expect(notes).toMatch(/kept in .*kept\/1: changed.env, out\/notes.md\n.*removed with the worktree: node_modules$/);
    expect(sh("cd $KEPT; find . -type f | sort; cat out/notes.md")).toBe("./changed.env\n./out/notes.md\nfindings\n");
    expect(worktree.files).toEqual([]);
    await workOn("echo again >> out/notes.md");
    expect(sh("cat $KEPT/out/notes.md")).toBe("findings\nagain\n");
  });

  test("its own version of a file that the set-up makes again when it is continued", async () => {
    const { sh, workOn } = await worked(":", "echo one >> my.env", { setUp: "echo made > my.env" });
    await workOn("echo two >> my.env");
    expect(sh("cat $KEPT/my.env")).toBe("made\none\ntwo\n");
  });

  test.each([
    ["a name that git refuses", ":", "touch git~1", "git~1"],
    ["a .git that is no repository", ":", "mkdir -p n/.git; touch n/.git/HEAD", "n/.git"],
    ["a repository around tracked files", ":", "git init -q sub", "sub/.git"],
    ["one more checkout", ":", "git worktree add -q --detach baseline", "baseline"],
    ["a mode that git is told to overlook", "git config core.fileMode false", "chmod +x list", "list"],
    ["a mode that git cannot hold", ":", "chmod 600 list", "list"],
    ["line endings", "echo '* text=auto' > .gitattributes", "sed -i 's/$/\\r/' list", "list"],
  ])("%s", async (_, before, work, path) => {
    const { sh, notes, worktree } = await worked(before, `touch sub/a; ${work}`);
    expect([worktree.files, notes.split("kept/1: ")[1], sh(`cd $KEPT; ls -d ${path}`)]).toEqual([
      [],
      path,
      `${path}\n`,
    ]);
  });

  test("a commit that it walked away from, with its change to an untracked file", async () => {
    const work = "git switch -qc try; echo more >> draft; git commit -qam try; git switch -q --detach HEAD~1";
    const { sh, notes } = await worked(UNCOMMITTED, work);
    expect(sh(`git show ${/refs\/brood-work\S+/.exec(notes)}:draft`)).toBe("salaries\nmore\n");
  });

  const SUBMODULE = `git config --global protocol.file.allow always; git init -q $HOME/lib
    (cd $HOME/lib; echo old > x; git add x; git commit -qm old); git submodule add -q $HOME/lib lib; git commit -qm lib`;
  const INIT = "git submodule update -q --init";

  test.each([
    ["an edit in a submodule", `${INIT}; echo new > lib/x`, "git -C $KEPT/lib status --short", " M x\n"],
    [
      "a commit in one",
      `${INIT}; git -C lib commit -qm new --allow-empty`,
      "git -C $KEPT/lib log --format=%s",
      "new\nold\n",
    ],
    ["a file in one that is not checked out", "echo new > lib/y", "cat $KEPT/lib/y", "new\n"],
  ])("%s", async (_, work, look, seen) => {
    const { sh, notes, merge, workOn } = await worked(SUBMODULE, work);
    expect(notes).toMatch(/inside a submodule.*kept\/1: lib$/);
    expect([sh(look), (await merge()).files, sh("git status --short")]).toEqual([seen, [], ""]);
    await workOn(`test "$(${look.replace("$KEPT/", "")})" = "$(${look})"`);
    expect(sh(look)).toBe(seen);
  });

  test("but a submodule that was only checked out is no work", async () => {
    expect((await worked(SUBMODULE, INIT)).notes).toBe("");
  });

  test("the history of a repository that the child made", async () => {
    const { sh, notes } = await worked(":", "git init -q n; touch n/x; git -C n add x; git -C n commit -qm first");
    expect([notes, sh("git -C $KEPT/n log --format=%s")]).toEqual([expect.stringContaining("n/.git"), "first\n"]);
  });

  test("commits that it walked away from, and a stash", async () => {
    const { sh, notes } = await worked(
      UNCOMMITTED,
      `touch a; git add a; git commit -qm loose; git switch -qc side main; touch b; git add b; git commit -qm side
      git switch -q --detach main; touch c; git stash -qu`,
    );
    const [, loose, stash] = /commits that no merge brings, on: (\S+), side\n.*stashed.*: (\w+)$/.exec(notes);
    expect(sh(`git diff --name-only main ${loose}; git stash show -u --name-only ${stash}`)).toBe("a\nc\n");
  });
});
