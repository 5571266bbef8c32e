import { join } from "node:path";
import { expect, test } from "vitest";
import { Runs } from "../../../orchestrator/runs/runs.ts";
import { bash, delegate, hold, userTexts } from "../../support/calls.ts";
import { expectWhole } from "../../support/journal.ts";
import { call, httpError } from "../../support/model.ts";
import { createWorld } from "../../support/world.ts";

const BOTH = { conversation: true, files: true };

/** A message `do COMMAND` has the lead run that. Any other it answers at once. */
function obey({ messages }) {
  const { role, text = "" } = messages.at(-1);
  if (role !== "user") return "done";
  if (text.includes("plan it")) return call("todo", { items: [{ text: "planned", status: "open" }] });
  if (text.includes("hand over")) return delegate("hold on");
  if (text.includes("hold on")) return hold();
  if (text.includes("fork it")) return delegate("look back", { context: "fork" });
  if (text.includes("break")) return httpError(400);
  const command = /^do (.*)/m.exec(text)?.[1];
  return command ? bash(command) : "heard";
}

async function converse(...messages) {
  const world = await createWorld(obey, { files: { "a.txt": "0\n" }, git: true });
  const runs = new Runs({ cwd: world.cwd, env: world.env, warn() {} });
  const service = await runs.conversations();
  const id = (await world.run(messages[0])).outcome.run;
  const say = async (text) => (await world.brood("resume", id, "--message", text)).status;
  for (const text of messages.slice(1)) await say(text);
  const points = () => service.rewindPoints(id);
  const rewind = async (wanted, choice = BOTH) => {
    const point = (await points()).findLast(
      typeof wanted === "string" ? ({ text, isEnd }) => text === wanted && !isEnd : wanted,
    );
    return (await service.rewind(id, point, choice)).message;
  };
  const heard = () => userTexts(world.model.requests.at(-1)).join("|");
  return { world, runs, id, say, points, rewind, heard };
}

test("a rewind takes back the conversation and the files, and each branch can be had again", async () => {
  const { world, say, points, rewind, heard } = await converse("do echo 1 > a.txt", "do echo 2 > a.txt; touch b.txt");
  const files = () => [world.read("a.txt"), world.exists("b.txt"), world.exists("c.txt")];
  expect((await points()).map(({ files }) => files)).toEqual([2, 2]);
  expect(await rewind("do echo 2 > a.txt; touch b.txt")).toMatch(/a.txt \(changed\)\n- b.txt \(removed\)/);
  expect(files()).toEqual(["1\n", false, false]);

  await say("do echo 3 > a.txt; touch c.txt");
  expect(heard()).toBe("do echo 1 > a.txt|do echo 3 > a.txt; touch c.txt");
  expect((await points()).map(({ isLeft, isEnd }) => [isLeft, isEnd])).toEqual([
    [false, false],
    [true, false],
    [true, true],
    [false, false],
  ]);
  const leftEnd = ({ isLeft, isEnd }) => isLeft && isEnd;
  await rewind(leftEnd);
  expect(files()).toEqual(["2\n", true, false]);
  await rewind(leftEnd);
  expect(files()).toEqual(["3\n", false, true]);
  await rewind(leftEnd);
  await say("and now?");
  expect(heard()).toBe("do echo 1 > a.txt|do echo 2 > a.txt; touch b.txt|and now?");
  expect((await world.brood("diff", "last")).stdout.match(/^([-+]\d|diff .*)$/gm)).toEqual([
    "diff --git a/a.txt b/a.txt",
    "-0",
    "+2",
    "diff --git a/b.txt b/b.txt",
  ]);
  expect((await world.brood("show", "last", "1")).stdout).not.toContain("c.txt");
  await world.brood("undo", "last");
  expect(files()).toEqual(["0\n", false, false]);
});

test("a conflict changes nothing, and the conversation or the files can go back alone", async () => {
  const { world, say, rewind, heard } = await converse("hello", "do echo 2 > a.txt");
  world.write("a.txt", "mine\n");
  const before = await world.journal();
  await expect(rewind("do echo 2 > a.txt")).rejects.toThrow(/Nothing was rewound: .*conflict.*a\.txt/);
  expect(await world.journal()).toEqual(before);

  world.write("a.txt", "2\n");
  const filesAlone = { conversation: false, files: true };
  await rewind("do echo 2 > a.txt", filesAlone);
  expect(world.read("a.txt")).toBe("0\n");
  await rewind(({ isEnd }) => isEnd, filesAlone);
  expect(await rewind("do echo 2 > a.txt", { conversation: true, files: false })).toMatch(
    /stay as they are now: a.txt/,
  );
  expect(world.read("a.txt")).toBe("2\n");
  await say("next");
  expect(heard()).toMatch(/^hello\|next\W+These files may have changed since you last saw them: a.txt$/);
});

test("the plan and the context go back across a compaction, and the task can be replaced", async () => {
  const { world, runs, id, say, rewind, heard } = await converse("first");
  const lead = async () => (await runs.read(id)).topLevel[0];
  const { context } = await lead();
  await say("plan it");
  const held = world.start("resume", id, "--message", "hold on");
  await expect.poll(() => world.exists("held")).toBe(true);
  await world.brood("compact", id, "1");
  world.write("go", "");
  await held.exited;
  expect((await world.journal()).map(({ type }) => type)).toContain("agent.compacted");
  await rewind("plan it", { conversation: true, files: false });
  expect(await lead()).toMatchObject({ todos: [], context, compactable: true, answer: { text: "heard" } });

  await rewind("first");
  const at = String((await world.journal()).length);
  expect((await world.brood("fork", id, "--at", at, "--message", "x")).stderr).toMatch(/before its task/);
  await say("fork it");
  expect(JSON.stringify(world.model.requests.slice(-3).map(userTexts))).not.toMatch(/first|plan it/);
  await world.brood("fork", id, "--at", String((await world.journal()).length), "--message", "again");
  expect(heard()).toBe("fork it|again");
});

test("a suspended or failed run is settled, and then only a message continues it", async () => {
  const { world, id, say, rewind, heard } = await converse("hello");
  const resumed = world.start("resume", id, "--message", "hand over");
  await expect.poll(() => world.exists("held")).toBe(true);
  await expect(rewind("hand over")).rejects.toThrow(/still at work/);
  await world.brood("steer", id, "1", "unheard", "--follow-up");
  await world.brood("suspend", id);
  await resumed.exited;
  expect(await rewind("hand over")).toMatch(/aborted: 1\.1\n.*\n- unheard/);
  expectWhole((await world.journal()).slice(0, -1));
  expect((await world.brood("resume", id)).stderr).toMatch(/--message/);

  // The branch that was left ends in a call with no result, which the scripted server would refuse.
  await rewind(({ isEnd }) => isEnd);
  expect(await say("break")).toBe(1);
  await rewind("hand over");
  expect((await world.brood("resume", id)).stderr).toMatch(/--message/);
  expect([await say("go on"), heard()]).toEqual([0, "hello|go on"]);
});

test("a rewound run keeps its branches through an export", async () => {
  const { world, id, rewind, heard } = await converse("hello", "left behind");
  await rewind("left behind");
  const [file, env] = [join(world.folder, "run.brood"), { BROOD_HOME: join(world.folder, "other") }];
  await world.brood("export", id, "-o", file);
  expect((await world.brood("import", file, { env })).stdout).toContain(id);
  await world.brood("resume", id, "--message", "here", { env });
  expect(heard()).toMatch(/^hello\|here\W+This run has moved/);
  const there = await new Runs({ cwd: world.cwd, env: { ...world.env, ...env }, warn() {} }).conversations();
  const end = (await there.rewindPoints(id)).find(({ isEnd }) => isEnd);
  expect((await there.rewind(id, end, BOTH)).message).toMatch(/work on the branch .* stays/);
  await world.brood("resume", id, "--message", "back", { env });
  expect(heard()).toMatch(/^hello\|left behind\|back\W+This run has moved/);
});

test("the hooks of a start run again for a conversation that has lost what they said", async () => {
  const { world, say, rewind, heard } = await converse("hello");
  world.configure({
    hooks: { SessionStart: [{ matcher: "startup", hooks: [{ type: "command", command: "echo from-hook" }] }] },
  });
  await rewind("hello");
  await say("anew");
  expect(heard()).toMatch(/^anew\W+from-hook/);
});
