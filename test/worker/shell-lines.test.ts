// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are shell lines
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Fields } from "../../orchestrator/settings/front-matter.ts";
import { Placeholders } from "../../orchestrator/settings/templates/placeholders.ts";
import { runShellLines } from "../../worker/shell-lines/run.ts";

const HOSTILE = "a;touch x $(touch x) `touch x` \\ ' * \n EOFX";

function setUp(more = {}) {
  const cwd = mkdtempSync(join(tmpdir(), "brood-lines-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  const variables = { CLAUDE_SKILL_DIR: "/my skills" };
  async function run(written, args = "") {
    const body = [written].flat();
    const placeholders = new Placeholders(
      { kind: "template", body: body.join("\n"), fields: new Fields("", []), variables },
      args,
    );
    const lines = body.map((line) => placeholders.inShell(line));
    const request = {
      run: "0",
      cwd,
      project: cwd,
      variables,
      rules: [],
      secrets: {},
      sandbox: null,
      scratch: cwd,
      timeoutMs: 20_000,
    };
    const outputs = await runShellLines({ ...request, lines, ...more }, () => {});
    return outputs.map(({ text }) => text);
  }
  return { cwd, run };
}

test("an argument stays text wherever it stands", async () => {
  const { cwd, run } = setUp();
  const lines = [
    "printf %s $1",
    'printf %s "$1"',
    "printf %s '$1'",
    'v=$1; printf %s "$v"',
    'printf %s "$(printf %s "$1")"',
    '[[ -n "$1" ]] && cat <<< $1',
    "cat <<EOF\n$1\nEOF",
    "cat <<'EOF'\n$1\nEOF",
  ];
  expect(await run(lines, `"${HOSTILE}"`)).toEqual(lines.map(() => HOSTILE));
  expect(readdirSync(cwd)).toEqual([]);
});

test.each([
  ["printf '<%s>' $ARGUMENTS", 'a "b c"', "<a><b c>"],
  ['printf "<%s>" "$ARGUMENTS"', 'a "b c"', '<a "b c">'],
  ['v=$ARGUMENTS; echo "$v"', "a b", "a b"],
  ["for w in $ARGUMENTS; do echo $w; done", "a b", "a\nb"],
  ["f() { echo $1 ${2:-two} $@; }; f one $ARGUMENTS", "", "one two one"],
  ["echo p q | awk '{print $1}'", "a", "p"],
  ["echo $(($1 + 1)) \\${1}; sh -c 'echo $1'", "41", "42 ${1}\n41"],
  ["printf '<%s>' ${CLAUDE_SKILL_DIR}/x \"$CLAUDE_SKILL_DIR\"", "", "</my skills/x></my skills>"],
  ["echo a | grep b", "", ""],
])("%s with %j prints %j", async (line, args, output) => {
  expect(await setUp().run(line, args)).toEqual([output]);
});

test.each([
  ["$ARGUMENTS", "touch x"],
  ["env $1 x", "touch"],
  ["eval $ARGUMENTS", "touch x"],
  ["echo $ARGUMENTS | sh", "touch x"],
  ["sh -c 'echo $ARGUMENTS'", "; touch x"],
  ["sh <<EOF\necho $ARGUMENTS\nEOF", "; touch x"],
  ["echo `echo $ARGUMENTS`", "`; touch x; `"],
  ["echo # $ARGUMENTS", "a\ntouch x"],
  ["cat <<'EOF'\n$ARGUMENTS\nEOF", "a\nEOF\ntouch x"],
  ["echo $(cat <<'EOF'\n$ARGUMENTS\nEOF\n)", "a\nEOF); touch x"],
  ['n="$1"; [[ $n -gt 1 ]]', '"a[$(touch x)]"'],
  ["echo ${v:-$ARGUMENTS}", "}; touch x"],
])("%j is refused with %j", async (line, args) => {
  const { cwd, run } = setUp();
  await expect(run(line, args)).rejects.toThrow("cannot run");
  expect(readdirSync(cwd)).toEqual([]);
});

test("the rules see the arguments, and no line runs unless all may", async () => {
  const { cwd, run } = setUp({ rules: [{ deny: ["read(*.pem)"], ask: ["bash(git push*)"], allow: [] }] });
  await expect(run(["touch x", "cat $1"], "key.pem")).rejects.toThrow("The rule read(*.pem) denies");
  await expect(run(["touch x", "git $1"], "push")).rejects.toThrow("Nobody is asked");
  expect(readdirSync(cwd)).toEqual([]);
});

test("output has no secret and a limit, and a failure comes with its own", async () => {
  const { cwd, run } = setUp({ secrets: { TOKEN: "hunter2hunter2" } });
  writeFileSync(join(cwd, "token"), "hunter2hunter2\n");
  expect((await run("cat token; seq 100000"))[0]).toMatch(/^\[key\]<TOKEN>\n1\n.*characters left out.*\n100000$/s);
  await expect(run("cat token >&2; false")).rejects.toThrow("failed. Exit status 1:\n[key]<TOKEN>");
  await expect(run("cat /dev/zero")).rejects.toThrow("It printed over 64 MB");
  await expect(setUp({ timeoutMs: 50 }).run("sleep 60")).rejects.toThrow("it took over 50ms");
});
