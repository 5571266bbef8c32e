// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the variables under test
import { describe, expect, test } from "vitest";
import { judge } from "../../../worker/rules/judge.ts";
import { workbench } from "../tools/workbench.ts";

const judged = (only, tool, args, cwd = "/project") =>
  judge([{ deny: [], ask: [], allow: [], only }], { tool, args }, { cwd, project: cwd });
const verdictOn = async (command, ...patterns) =>
  (
    await judged(
      patterns.map((pattern) => `bash(${pattern})`),
      "bash",
      { command },
    )
  ).verdict;

describe("with bash(git:*)", () => {
  test.each([
    ...["git", "git status && git diff | git apply -R; git log &", "(git log; git status) 2>&1 >/dev/null"],
    ...['git show "$(git rev-parse HEAD)" "${REF}" $REF src/*.{ts,js}', "git commit -m 'a; rm > b $(c)' # touch d"],
    ...["git commit -F - <<'EOF'\nFix $(this)\nEOF", "time git log\ngit status"],
  ])("%j runs", async (command) => {
    expect(await verdictOn(command, "git:*")).toBe("allow");
  });

  test.each([
    ...[
      "touch a",
      "gitk",
      "./git status",
      "git status; touch a",
      "git log | sh",
      "git log\ntouch a",
      "git log || touch a",
    ],
    ...[
      "git log $(touch a)",
      "git log `touch a`",
      'git log "x$(touch a)"',
      "git diff <(touch a)",
      "git log {a,$(touch a)}",
    ],
    ...["git log > a", "git log >> a", "git log &> a", "git log >& a", "git log 2> $F", "{ git log; } > a", "> a"],
    ...[
      "git apply < a",
      "git log $(< a)",
      "git log <<EOF\n$(touch a)\nEOF",
      "git log <<< $(touch a)",
      "git log [$(touch a)]",
    ],
    ...["PATH=. git log", "PATH=.; git log", "for PATH in .; do git log; done", "git log {PATH}>/dev/null"],
    ...[
      "git log ${X:=a}",
      "git log ${X@P}",
      "git log ${!X}",
      "git log $((X))",
      "git log $[X]",
      "[[ X -eq 1 ]]",
      "git() { git; }",
    ],
    ...["$GIT log", "git$X log", '"git /../../bin/touch" a', "git:/../../bin/touch a", "sudo git log", "eval git log"],
    ...["git log &&", "git log 'a", "git log `git log \\`touch a\\``"],
  ])("%j does not", async (command) => {
    expect(await verdictOn(command, "git:*")).toBe("deny");
  });

  test("a command runs only in the working folder, and the refusal says what there is", async () => {
    const inFolder = (cwd) => judged(["bash(git:*)"], "bash", { command: "git log", cwd });
    expect(await inFolder("src")).toEqual({ verdict: "allow" });
    expect((await inFolder("../other")).reason).toBe("You have bash only for git:*, and not for a command in /other.");
  });
});

test.each([
  ["npm run test:*", "npm run test:unit -- a", "npm run build"],
  ["find *", "find . -name a", "find . -exec touch {} +"],
  ["xargs *", "xargs", "xargs touch"],
  ["sudo apt *", "sudo apt update", "apt update"],
  ["bash *", "bash check.sh", "bash -c 'touch a'"],
  ["CI=1 make *", "CI=1 make all", "CI=1 X=2 make all"],
  ["make > log && make check", "make > log && make check", "make > other && make check"],
])("bash(%s) gives %j, and not %j", async (pattern, ...commands) => {
  expect(await Promise.all(commands.map((command) => verdictOn(command, pattern)))).toEqual(["allow", "deny"]);
});

test.each([
  ["read(src/**)", "read", { path: "src/a" }, { path: "src/../.env" }],
  ["edit(*.md)", "edit", { path: "docs/a.md" }, { path: "../a.md" }],
  ["fetch(domain:example.*)", "fetch", { url: "https://example.test/a" }, { url: "https://example.evil.test" }],
  ["fetch(domain:a.test)", "fetch", { url: "https://a.test" }, { url: "a.test" }],
  ["delegate(scout)", "delegate", { task: "a", agent: "Scout" }, { task: "scout" }],
])("%s gives %s with %j, and not with %j", async (part, tool, ...calls) => {
  const { cwd } = workbench();
  const verdicts = await Promise.all(calls.map(async (args) => (await judged([part], tool, args, cwd)).verdict));
  expect(verdicts).toEqual(["allow", "deny"]);
  expect(await judged([part], "ls", { path: "/" }, cwd)).toEqual({ verdict: "allow" });
});
