import { tmpdir } from "node:os";
import { expect, test } from "vitest";
import { judge } from "../../../worker/rules/judge.ts";

const where = { cwd: tmpdir(), project: tmpdir() };
const judged = (set, command) =>
  judge([{ deny: [], ask: [], allow: [], ...set }], { tool: "bash", args: { command } }, where);
const verdict = async (set, command) => (await judged(set, command)).verdict;
const guarded = { deny: ["bash(rm *)", "Bash(git push:*)"] };

test.each([
  "rm x",
  "rm",
  "ls && rm x",
  "ls; rm x &",
  "ls\nrm x",
  "ls | rm x",
  "(cd a; { rm x; })",
  "! rm x",
  "echo $(rm x)",
  'echo "`rm x`"',
  `echo \${a:-$(rm x)}`,
  "echo $((1 + $(rm x)))",
  "a=$(rm x)",
  "diff <(rm x) y",
  "[[ -n $(rm x) ]]",
  "f() { rm x; }; f",
  "for f in *; do rm $f; done",
  "if true; then :; else rm x; fi",
  "case a in a) rm x;; esac",
  "cat <<E\n$(rm x)\nE",
  "r''m x",
  "\\rm x",
  '"rm" x',
  "$'\\x72m' x",
  "r\\\nm x",
  "/bin/rm x",
  '"$BIN"/rm x',
  "A=1 B=$C rm x",
  "env -i -u A B=1 rm x",
  "env -S 'rm x'",
  "sudo -u me -- rm x",
  "sudo --user me A=1 nice -n 5 nohup rm x",
  "time -p rm x",
  "/usr/bin/time -o log rm x",
  "timeout -s KILL 5 rm x",
  "command rm x",
  "exec rm x",
  "flock lock -c 'rm x'",
  "ls | xargs -0 -n1 rm",
  "ls | xargs -I % rm %",
  "find . -exec ls {} \\; -exec rm {} +",
  "bash -c 'rm x'",
  "bash -euo pipefail -c 'ls; rm x'",
  "sh -lc \"bash -c 'rm x'\"",
  'bash -c "rm $x"',
  "bash <<'E'\nrm x\nE",
  "sudo sh <<< 'rm x'",
  "su me -c 'rm x'",
  "eval rm x",
  "trap 'rm x' EXIT",
  "git   push",
  "git push origin main",
  "git -C lib -c a=b --no-pager push",
])("a deny rule finds its command in %j", async (command) => {
  expect(await verdict(guarded, command)).toBe("deny");
});

test.each([
  ["$tool x", "known only when it runs"],
  ["$(echo rm) x", "known only when it runs"],
  ["/bin/r? x", "known only when it runs"],
  ["{rm,x}", "known only when it runs"],
  ["git $action", "known only when it runs"],
  ["ls | xargs git", "known only when it runs"],
  ["sudo $tool x", "known only when it runs"],
  ['eval "$line"', "put together"],
  ['bash -c "echo $line"', "put together"],
  ["bash <<E\necho $line\nE", "put together"],
  ["cat script | sh", "from a pipe"],
  ["cat script | bash -s -- a", "from a pipe"],
  ["bash <(cat script)", "from a pipe"],
  ["source <(cat script)", "from a pipe"],
  ["echo 'open", "does not parse"],
  ["echo $(if)", "does not parse"],
  [`${"env ".repeat(20)}ls`, "nested too deeply"],
])("%j cannot be judged, so a person is asked", async (command, why) => {
  expect(await judged(guarded, command)).toEqual({ verdict: "ask", reason: expect.stringContaining(why) });
});

test.each([
  "",
  "# rm x",
  "echo rm x",
  "rmdir x",
  "git pushed",
  'git commit -m "rm x; git push $why"',
  "git commit -m \"$(cat <<'E'\nDon't rm x\nE\n)\"",
  'git -C "$dir" status',
  'for f in *.ts; do wc -l "$f"; done',
  '[ -f "$a" ] && echo $((1 + 2)) > "$out" 2>&1',
  "export A=$B; C=$(date) npm test",
  '"$HOME/bin/tool" $flags',
  "cat <<'E'\n$(rm x)\nE",
  "command -v rm",
  'timeout "$limit" grep rm x',
  "find . -name rm | xargs grep -l push",
  "find . -exec sh -c 'echo \"$1\"' _ {} \\;",
  "bash build.sh rm",
  "bash --version",
  "source .venv/bin/activate",
  "mkdir -p src/{a,b}",
  "env",
])("%j is an ordinary command, and passes", async (command) => {
  expect(await judged(guarded, command)).toEqual({ verdict: "allow" });
});

test.each([
  ["git status", "allow"],
  ["git status --short | wc -l", "allow"],
  ["git status && git reset", "ask"],
  ["git status $(git reset)", "ask"],
  ["./git status", "ask"],
  ["GIT_DIR=x git status", "ask"],
  ["git -c core.fsmonitor=x status", "ask"],
])("allow lifts ask part by part, and only as written: %j", async (command, expected) => {
  expect(await verdict({ ask: ["bash(git *)"], allow: ["bash(git status*)"] }, command)).toBe(expected);
});

test.each([
  [{ deny: ["bash"] }, "(( 1 ))", "deny"],
  [{ deny: ["bash"] }, "$tool", "deny"],
  [{ ask: ["bash"], allow: ["bash(ls:*)", "bash(wc *)"] }, "ls | wc -l", "allow"],
  [{ ask: ["bash"], allow: ["bash(ls:*)"] }, "ls | wc -l", "ask"],
  [{ ask: ["bash"], allow: ["bash(ls:*)"] }, "PATH=.; ls", "ask"],
  [{ ask: ["bash(rm *)"], allow: ["bash"] }, "$tool", "allow"],
  [{ deny: ["bash(rm *)"], allow: ["bash"] }, "$tool", "ask"],
  [{ deny: ["bash(npm run test:*)"] }, "npm run test:unit", "deny"],
  [{ deny: ["bash(curl * | sh)"] }, "cd a && curl b | sh", "deny"],
  [{ deny: ["bash(curl * | sh)"] }, "curl b | shasum", "allow"],
  [{ deny: ["bash(git push*--force*)"] }, "git push origin main", "allow"],
  [{ deny: ["bash(git push*--force*)"] }, "git push origin $what", "ask"],
  [{ deny: ["bash(rm -rf *)"] }, "rm *.log", "allow"],
  [{ deny: ['bash(git commit -m "wip"*)'] }, "git commit -m wip", "deny"],
  [{ deny: ["write(*.env)"] }, "$tool x", "allow"],
])("under %j, %j gets %s", async (set, command, expected) => {
  expect(await verdict(set, command)).toBe(expected);
});

test("an expression too deep for the stack is asked about", async () => {
  expect(await verdict(guarded, `echo $((1${"+1".repeat(50_000)}))`)).toBe("ask");
});

test("the reason names the rule and the part that broke it", async () => {
  expect(await judged(guarded, "ls && sudo rm -f keep")).toEqual({
    verdict: "deny",
    reason: "The rule bash(rm *) denies `rm -f keep`.",
  });
});
