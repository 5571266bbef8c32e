import { expect } from "vitest";
import { bash, userTexts, write } from "../support/calls.ts";
import { only } from "../support/journal.ts";
import { fault } from "../support/model.ts";
import { needs } from "../support/needs.ts";
import { openTerminal } from "../support/terminal.ts";
import { createWorld } from "../support/world.ts";

const test = needs("tmux");
const idle = (text) => new RegExp(`${text}.*Reply to the lead.*\\^c quit`, "s");

function converse(world, args = [], env = {}) {
  const terminal = openTerminal(world, args, { columns: 80, rows: 24, env });
  const say = async (text, shown) => {
    terminal.type(`${text}\r`);
    if (shown) await terminal.shows(shown);
  };
  return { ...terminal, say };
}

test("a conversation is picked again with its effort and history, and takes a model, a file and a command", async () => {
  const world = await createWorld(
    { First: ["first-answer", "second-answer"], Other: ["other-answer"] },
    { files: { "a.txt": "mark-file" } },
  );
  await world.run("First @a.txt", "--effort", "high");
  await world.run("Other");
  const terminal = converse(world, ["--resume"], { EDITOR: "sed -i.old s/First/Again/" });
  await terminal.shows(/› Other.*just now +succeeded.*First/s);
  await terminal.say("first", /first-answer.*effort high/s);
  await terminal.say("/model nowhere/none", /did not work.*nowhere/s);
  await terminal.say("/model scripted/small", "scripted/small · effort high");
  await terminal.say("!!echo kept-$((6*7))", /exited.*kept-42/s);
  await terminal.say("!echo shown-$((6*7))", /shown-42.*1 command will go/s);
  terminal.press("C-r");
  await terminal.say("First", "❯ First @a.txt");
  terminal.press("C-g");
  await terminal.shows("❯ Again @a.txt");
  await terminal.say("", idle("second-answer"));
  const last = world.model.requests.at(-1);
  expect([world.model.requests.length, last.body.model]).toEqual([3, "small"]);
  expect(userTexts(last).at(-1)).toMatch(/^Again @a.txt.*mark-file.*shown-42/s);
  expect(JSON.stringify(last.body)).not.toContain("kept-42");
  terminal.press("Up");
  await terminal.shows(/❯ Again @a.txt +│\n╰─+╯/);
  terminal.press("C-c");
  await terminal.say("/quit");
  expect(await terminal.exited()).toBe(0);
  const [, id] = /brood --resume (\w+)/.exec(terminal.screen());
  expect((await world.journal(id)).findLast(({ type }) => type === "run.started").flags.effort).toBe("high");
});

test("files are undone and redone, the lead is interrupted and rewound, and its server lasts until /new", async () => {
  const world = await createWorld({
    Serve: [bash("sleep 871", { background: true }), "served"],
    Write: [write("made"), "written", bash("echo hung-$((6*7)); sleep 872")],
    Fresh: ["fresh-answer"],
  });
  const isServing = () => JSON.stringify(world.leftovers()).includes("871");
  const terminal = converse(world);
  await terminal.shows("What should be done?");
  await terminal.say("Serve", idle("served"));
  await terminal.say("Write", idle("written"));
  await terminal.say("/undo", "These changes followed: Write");
  expect(world.exists("made")).toBe(false);
  await terminal.say("/redo", "╭─ Redo");
  expect(world.exists("made")).toBe(true);
  await terminal.say("Hang", "hung-42");
  terminal.press("Escape");
  await terminal.shows("goes on with your next message");
  await terminal.say("/rewind", /› Hang.*Write +1 file/s);
  terminal.press("Down", "Enter");
  await terminal.shows("› The conversation and the files");
  await terminal.say("", /Rewound.*❯ Write/s);
  expect([world.exists("made"), isServing()]).toEqual([false, true]);
  expect(terminal.screen()).not.toContain("was lost");
  expect((await world.journal()).findLast(({ type }) => type === "run.ended").keeper).toBeDefined();
  terminal.press("C-c");
  await terminal.say("/new", /left running: `sleep 871`.*What should be done/s);
  expect(isServing()).toBe(false);
  await terminal.say("Fresh", idle("fresh-answer"));
  expect(userTexts(world.model.requests.at(-1)).join()).not.toContain("Serve");
  terminal.press("C-d");
  expect(await terminal.exited()).toBe(0);
  expect(terminal.screen()).toContain("To continue the conversation: brood --continue");
});

test("an approval that waited through a quit is answered in place, and a look alone prints no old answer", async () => {
  const world = await createWorld(
    { Make: [bash("touch a"), bash("touch b"), "made-both"] },
    { settings: { permissions: { ask: ["bash(touch *)"] } } },
  );
  const first = converse(world);
  await first.shows("What should be done?");
  await first.say("Make", /needs approval.*bash\(touch \*\)/s);
  const elsewhere = converse(world, ["-c"]);
  expect([await elsewhere.exited(), elsewhere.screen()]).toEqual([2, expect.stringContaining("live in another")]);
  await first.say("/quit");
  await first.exited();

  const second = converse(world, ["--continue"]);
  await second.shows("needs approval");
  await second.say("always", idle("made-both"));
  expect([world.exists("a"), world.exists("b")]).toEqual([true, true]);
  expect((await world.journal()).filter(({ type }) => type === "message.queued")).toEqual([]);

  const third = converse(world, ["--continue"]);
  await third.shows("made-both");
  third.press("C-d");
  expect([await third.exited(), third.screen().trim()]).toEqual([0, "To continue the conversation: brood --continue"]);
});

test("Esc holds a lead that has yet to read its message, and a model that is chosen then gets the next request", async () => {
  const world = await createWorld({ First: ["first-answer"], Oops: [fault("silent")] });
  await world.run("First");
  const terminal = converse(world, ["-c"]);
  await terminal.shows("first-answer");
  await terminal.say("Oops", "● running");
  terminal.press("Escape");
  await terminal.shows("goes on with your next message");
  await terminal.say("/model scripted/small", "switched to model scripted/small");
  terminal.type("Go on\r");
  await expect.poll(() => world.model.requests.at(-1).body.model).toBe("small");
});

test("a job that ends between two messages is on record at once, and the lead hears of it with the next", async () => {
  const world = await createWorld({
    Build: [bash("until [ -e go ]; do sleep 0.1; done; echo built-$((6*7))", { background: true }), "started", "heard"],
  });
  const terminal = converse(world);
  await terminal.shows("What should be done?");
  await terminal.say("Build", idle("started"));
  world.write("go", "");
  await expect.poll(async () => only(await world.journal(), "job.ended")).toMatchObject([{ exitStatus: 0 }]);
  await terminal.say("Build: and now?", "● running");
  await expect.poll(() => userTexts(world.model.requests.at(-1)).join()).toContain("built-42");
});

test.each(["a resume from elsewhere", "kill -9"])("after %s the lead is told that its job was lost", async (cause) => {
  const world = await createWorld({ Serve: [bash("sleep 874", { background: true }), "served"], Next: ["next"] });
  const terminal = converse(world);
  await terminal.shows("What should be done?");
  await terminal.say("Serve", idle("served"));
  if (cause === "kill -9") {
    process.kill(only(await world.journal(), "run.ended")[0].keeper.pid, "SIGKILL");
    await terminal.exited();
  }
  expect((await world.brood("resume", "last", "--message", "Next")).status).toBe(0);
  expect(only(await world.journal(), "job.ended")).toMatchObject([{ status: "lost" }]);
  expect(userTexts(world.model.requests.at(-1)).join()).toMatch(/j1.*lost/s);
  expect(JSON.stringify(world.leftovers())).not.toContain("874");
});

test("closing the terminal stops the server that the lead had left running", async () => {
  const world = await createWorld({ Serve: [bash("sleep 873 > /dev/null 2>&1 &"), "served"] });
  const terminal = converse(world);
  await terminal.shows("What should be done?");
  await terminal.say("Serve", idle("served"));
  expect(JSON.stringify(world.leftovers())).toContain("873");
  terminal.close();
  await expect.poll(world.leftovers).toEqual([]);
});

test("with no terminal, no conversation or a batch, it says why nothing opens", async () => {
  const world = await createWorld({ "": ["done"] }, { files: { "tasks.txt": "One\n" } });
  expect(await world.brood("--continue")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("needs a terminal"),
  });
  await world.brood("batch", "tasks.txt");
  for (const [args, reason] of [
    [["--continue"], "no conversation yet"],
    [["--resume", "last"], "is a batch"],
  ]) {
    const terminal = converse(world, args);
    expect([await terminal.exited(), terminal.screen()]).toEqual([2, expect.stringContaining(reason)]);
  }
});

test("what the person's command changes beside the lead's is not taken back as the lead's", async () => {
  const command = "touch early; echo began-$((6*7)); until [ -e .git/go ]; do sleep 0.05; done; touch late";
  const world = await createWorld({ Work: [bash(command), "worked"] }, { files: { "a.txt": "0\n" }, git: true });
  const terminal = converse(world);
  await terminal.shows("What should be done?");
  await terminal.say("Work", "began-42");
  await terminal.say("!!echo mine >> a.txt; touch new", "exited");
  world.write(".git/go", "");
  await terminal.shows("Reply to the lead");
  await terminal.say("/undo", /not known whether.*a.txt/s);
  expect(["new", "early", "late"].map(world.exists)).toEqual([true, false, false]);
  expect(world.read("a.txt")).toBe("0\nmine\n");
});

test("a draft is printed if the conversation ends before it is sent", async () => {
  const world = await createWorld();
  const terminal = converse(world);
  await terminal.shows("What should be done?");
  await terminal.say("!!until [ -e go ]; do sleep 0.05; done; kill $PPID", "running");
  terminal.type("half a thought");
  await terminal.shows("❯ half a thought");
  world.write("go", "");
  await terminal.exited();
  expect(terminal.screen()).toContain("This was not sent: half a thought");
});

test("beside a server that writes a log, files go back and forth, and /redo keeps to the present branch", async () => {
  const world = await createWorld((request) => {
    const { role, text = "" } = request.messages.at(-1);
    const name = /^Make (\w+)/m.exec(text)?.[1];
    if (role !== "user") return `made-${userTexts(request).length}`;
    return name ? write(name) : bash("echo 1 > log; touch first; sleep 875 > /dev/null 2>&1 &");
  });
  const terminal = converse(world);
  const files = () => ["first", "a", "b"].filter(world.exists);
  const rewind = async (words, shown) => {
    await terminal.say("/rewind", "Go back to before a message");
    await terminal.shows(/just now/);
    await terminal.say(words, "› The conversation and the files");
    await terminal.say("", shown);
  };
  await terminal.shows("What should be done?");
  await terminal.say("Serve", idle("made-1"));
  world.write("log", "1\n2\n");
  await terminal.say("Make a", idle("made-2"));
  await terminal.say("!echo shown", "1 command will go");
  await terminal.say("Make b", idle("made-3"));
  await rewind("Make b", /back before: Make b +│.*1 command will go/s);
  terminal.press("C-c");
  await terminal.say("/undo", "followed: Make a");
  await terminal.say("/redo", "╭─ Redo");
  await terminal.say("/redo", "no /undo to redo");
  expect(files()).toEqual(["first", "a"]);
  await rewind("end of the branch", "b (restored)");
  await terminal.say("/undo all", /do the rest\?.*changes to log/s);
  terminal.press("y");
  await terminal.shows("stay as they are: log");
  expect([files(), world.read("log")]).toEqual([[], "1\n2\n"]);
  await terminal.say("/redo", "╭─ Redo");
  expect(files()).toEqual(["first", "a", "b"]);
  await rewind("Serve", /do the rest\?.*changes to log/s);
  terminal.press("y");
  await terminal.shows("❯ Serve");
  expect([files(), world.read("log")]).toEqual([[], "1\n2\n"]);
  terminal.press("C-c");
  await terminal.say("/new", /does not go to this lead.*What should be done/s);
  expect(terminal.screen()).not.toContain("will go");
});
