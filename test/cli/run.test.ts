import { join } from "node:path";
import { expect, test } from "vitest";
import { only, parseLines } from "../support/journal.ts";
import { call, httpError } from "../support/model.ts";
import { BROOD, createWorld } from "../support/world.ts";

const shell = (world, line) => world.spawn(["bash", "-o", "pipefail", "-c", line, "bash", ...BROOD]).exited;
const lastLine = (text) => text.trimEnd().split("\n").at(-1);

test("standard output is the exact answer alone, however large, and progress is harmless", async () => {
  const answer = `\x1b]0;title\x07${"é日\n".repeat(100_000)}end`;
  const world = await createWorld({ Work: [call("bash", { command: ": \x1b[2J" }), answer] });
  const { status, stdout, stderr } = await world.brood("run", "Work");
  expect([status, stdout === `${answer}\n`]).toEqual([0, true]);
  expect(stderr).toContain("bash : ␛[2J");
  expect((await world.brood("wait")).stdout === stdout).toBe(true);
});

test.for([
  ["is the task when none is given", [], "\uFEFFWork piped\r\n", "Work piped"],
  ["is added after -", ["Work on", "-"], "this\n", "Work on\n\nthis"],
  ["is otherwise left alone, though it stays open", ["Work"], null, "Work"],
  ["is added to an expanded template", ["/review a.ts", "-"], "diff", "Work through a.ts\n\ndiff"],
])("standard input %s", async ([, args, input, task]) => {
  const world = await createWorld({ Work: ["done"] }, { files: { ".brood/prompts/review.md": "Work through $1" } });
  const { stdout } = await world.brood("run", "--json", ...args, { input });
  expect(only(parseLines(stdout), "agent.created")[0].task).toBe(task);
});

test("a wrong call exits 2 with its cause and no stack trace, and stores nothing", async () => {
  const world = await createWorld();
  for (const [args, cause] of [
    [["run", " "], /task is empty/],
    [["run", { input: Buffer.from("Fix it", "utf16le") }], /not UTF-8/],
    [["run", "fix", "this"], /in quotes/],
    [["run", "- a list"], /put -- before/],
    [["run", "a", "--concurrency", "1.5"], /--concurrency.*whole number/],
    [["run", "a", "--max-cost", "$2"], /--max-cost.*amount/],
    [["run", "a", "--timeout", "10"], /timeout/],
    [["run", "a", "--config", "none.yaml"], /none\.yaml/],
    [["run", "a", "--model", "nowhere/x", "--detach"], /nowhere/],
    [["-C", "nowhere", "ls"], /Cannot enter nowhere/],
    [["stauts"], /Did you mean status/],
    [["status"], /no run/i],
    [["prune", "--older-than", "soon"], /--older-than/],
  ]) {
    const { status, stdout, stderr } = await world.brood(...args);
    expect({ args, status, stdout, stderr }).toEqual({
      args,
      status: 2,
      stdout: "",
      stderr: expect.stringMatching(cause),
    });
    expect(stderr).not.toMatch(/\n\s+at /);
  }
  expect((await world.brood("ls", "--json")).stdout).toBe("[]\n");
});

test("an endless task is refused", async () => {
  const { status, stderr } = await shell(await createWorld(), '"$@" run < /dev/zero');
  expect([status, stderr]).toEqual([2, expect.stringContaining("over 4 MB")]);
});

test("-C works on either side of the command's name, and other paths follow it", async () => {
  const world = await createWorld({ Work: ["done"] }, { files: { "more.yaml": "effort: low" } });
  const elsewhere = { cwd: world.home };
  await world.brood("-C", world.cwd, "--config", "more.yaml", "run", "Work", elsewhere);
  const [started] = parseLines((await world.brood("events", "-C", world.cwd, elsewhere)).stdout);
  expect([started.cwd, started.flags]).toEqual([world.cwd, { config: join(world.cwd, "more.yaml") }]);
});

test("a run goes on when its readers have left, and `events` ends quietly", async () => {
  const world = await createWorld({ Work: [call("bash", { command: "seq 9000" }), "x".repeat(500_000)] });
  expect((await shell(world, '"$@" run Work --json 2>&1 | true')).status).toBe(0);
  expect((await world.journal()).at(-1).status).toBe("succeeded");
  expect(await shell(world, '"$@" events | head -c 1')).toMatchObject({ status: 0, stdout: "{", stderr: "" });
});

test("`wait` exits as the run did, though its reader has left", async () => {
  const world = await createWorld({ Work: [call("bash", { command: "seq 9000" }), httpError(400, "No")] });
  await world.run("Work");
  expect((await shell(world, '"$@" wait --json | true')).status).toBe(1);
});

test("a header that cannot be sent is no outage", async () => {
  const world = await createWorld({ Work: ["done"] });
  const env = { OPENAI_API_KEY: "sk-test", OPENAI_BASE_URL: `${world.model.url}/v1`, OPENAI_ORG_ID: "“org”" };
  const { status, stderr } = await world.brood("run", "Work", "--model", "openai/gpt-5.5", { env });
  expect([status, stderr]).toEqual([2, expect.stringContaining('"openai-organization"')]);
});

test("an answer that cannot be written is no success", async () => {
  const { status, stderr } = await shell(await createWorld({ Work: ["done"] }), '"$@" run Work > /dev/full');
  expect([status, stderr]).toEqual([1, expect.stringMatching(/ENOSPC.*brood wait/)]);
});

test("an outage ends with the provider's words and the command that goes on, which keeps the flags", async () => {
  const world = await createWorld(() =>
    world.model.requests.length > 1 ? "done" : httpError(401, "That key was revoked"),
  );
  const { status, stdout, stderr } = await world.brood("run", "Work", "--concurrency", "3", "--max-cost", "5");
  expect([status, stdout]).toEqual([3, ""]);
  const [, id] = lastLine(stderr).match(/That key was revoked.*brood resume (\S+)$/);

  const before = await world.journal();
  const resumed = parseLines((await world.brood("resume", id, "--json", "--max-cost", "9")).stdout);
  expect(resumed[0]).toMatchObject({ seq: before.length + 1, flags: { concurrency: 3, maxCost: 9 } });
  expect(resumed.at(-1).result).toBe("done");
});

test("a finished run needs a message to resume, and a fork of it is a new run", async () => {
  const world = await createWorld({ Work: ["first", "second"] });
  const { outcome } = await world.run("Work");
  expect(await world.brood("resume")).toMatchObject({ status: 2, stderr: expect.stringContaining("--message") });
  expect((await world.brood("resume", "--message", "More")).stdout).toBe("second\n");
  expect((await world.brood("fork", outcome.run, "--at", "2")).stdout).toBe("first\n");
  expect(JSON.parse((await world.brood("ls", "--json")).stdout)).toHaveLength(2);
});

test("what a workflow logs stays off standard output, and its timer does not delay the exit", async () => {
  const flow = `export default async ({ task, delegate }) => {
    console.log("a note");
    setInterval(() => {}, 1000);
    return (await delegate({ key: "only", task })).result;
  };`;
  const world = await createWorld({ Work: ["done"] }, { files: { "flow.ts": flow } });
  const exit = await world.brood("run", "Work", "--workflow", "flow.ts");
  expect(exit).toMatchObject({ status: 0, stdout: "done\n", stderr: expect.stringContaining("a note") });
});

test("a journal that cannot be written suspends the run, with the way to go on", async () => {
  const world = await createWorld({ Work: ["x".repeat(2_000_000)] });
  const { status, stdout, stderr } = await shell(world, 'ulimit -f 1000; "$@" run Work');
  expect([status, stdout]).toEqual([3, ""]);
  expect(lastLine(stderr)).toMatch(/cannot be written.*brood resume/);
  expect((await world.brood("resume")).stdout).toHaveLength(2_000_001);
});
