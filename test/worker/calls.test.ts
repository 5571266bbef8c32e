import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, delegate, hold, requestsOf, write } from "../support/calls.ts";
import { only } from "../support/journal.ts";
import { call } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

const read = (path) => call("read", { path });
const KEY = "sk-made-up-0123456789";
const withKey = {
  env: { LAB_KEY: KEY },
  settings: { providers: { lab: { api: "anthropic", baseUrl: "http://127.0.0.1:9", apiKeyEnv: "LAB_KEY" } } },
};

test("a call that is probably a slip runs nothing, and no editor or progress bar gets in a command's way", async () => {
  const world = await createWorld(
    [
      [
        bash("touch ran", { workdir: "web" }),
        bash("touch ran", { timeout: 120_000 }),
        delegate("Child", { model: "other" }),
        bash("git commit -q --amend && git rebase -qi --root && $VISUAL x", { timeout: 14_400 }),
        bash(String.raw`echo stale; for n in $(seq 5000); do printf '\r\033[32m%d\033[0m' $n; done`),
        bash(String.raw`printf 'ann,1\rbob,2\n'`),
        bash("my-function() { echo named; }; my-function"),
      ],
      "done",
    ],
    {
      git: true,
      files: { a: "" },
      env: { EDITOR: "sleep 300;", VISUAL: "sleep 300", GIT_EDITOR: "sleep 300;", SHELLOPTS: "hashall" },
    },
  );
  const { events } = await world.run("Go");
  expect(world.model.requests[1].results).toEqual([
    expect.stringContaining('no "workdir", only command, cwd, timeout'),
    expect.stringContaining("probably milliseconds: give 120."),
    expect.stringContaining('no model "other"'),
    expect.stringMatching(/^No editor opens here.*COMMIT_EDITMSG\n.*GIT_SEQUENCE_EDITOR.*todo\n$/),
    "stale\n5000",
    expect.stringMatching(/^bob,2\n.*words were drawn over.*cat -v/s),
    "named\n",
  ]);
  expect([world.exists("ran"), only(events, "agent.created").length]).toEqual([false, 1]);
});

test("what an agent has seen lasts over a resume, and holds against a person and another agent", async () => {
  const world = await createWorld(
    {
      Lead: [
        [read("same"), read("saved"), read("shared")],
        delegate("Child"),
        "done",
        ["same", "saved", "shared"].map((path) => write(path, "lead")),
        "done",
      ],
      Child: [write("same", "child"), read("shared"), write("shared", "child"), "ok"],
    },
    { files: { same: "old", saved: "old", shared: "old" } },
  );
  await world.run("Lead");
  world.write("saved", "person");
  await world.brood("resume", "--message", "Now write");
  expect(["same", "saved", "shared"].map(world.read)).toEqual(["lead", "person", "child"]);
});

test("a read counts for a write only once the model has had its result", async () => {
  const edit = call("edit", { path: "edited", edits: [{ oldText: "old", newText: "older" }] });
  const names = ["blind", "edited", "measured", "scripted"];
  const script = `await tools.write({ path: "scripted", content: (await tools.read({ path: "scripted" })) + "er" });
    return (await tools.read({ path: "measured" })).length;`;
  const world = await createWorld(
    [
      [read("blind"), write("blind", "unseen"), read("edited"), edit, call("codemode", { code: script })],
      [read("edited"), write("edited", "new"), write("measured", "unseen")],
      "done",
    ],
    { files: Object.fromEntries(names.map((name) => [name, "old"])) },
  );
  await world.run("Go", "--tools", "read,write,edit,codemode");
  expect(names.map(world.read)).toEqual(["old", "new", "old", "older"]);
  expect(world.model.requests[1].results[1]).toContain("read only in this reply");
});

test("what only a script has read stays unseen, after its edit and a resume too", async () => {
  const code = `for (const path of ["a", "b"]) await tools.read({ path });
    await tools.edit({ path: "a", edits: [{ oldText: "old", newText: "older" }] });`;
  const world = await createWorld(
    [[call("codemode", { code }), read("b")], write("b", "new"), "done", write("a", "unseen"), "done"],
    { files: { a: "old", b: "old" } },
  );
  await world.run("Go", "--tools", "read,write,edit,codemode");
  await world.brood("resume", "--message", "Now write");
  expect(["a", "b"].map(world.read)).toEqual(["older", "new"]);
  expect(world.model.requests.at(-1).results).toEqual([expect.stringContaining("Nothing was changed")]);
});

test("a read does not count early over a restart in the middle of the reply", async () => {
  const world = await createWorld([[read("a"), write("a", "unseen")], "done"], {
    files: { a: "old" },
    settings: { permissions: { ask: ["write"] } },
  });
  await world.brood("run", "Go", "--detach");
  const followed = world.start("events", "--follow");
  const { request } = await followed.event("request.opened");
  await world.brood("restart", "last", "1");
  await followed.event("attempt.started", {}, 2);
  await world.brood("answer", "last", request, "allow");
  await followed.exited;
  expect([world.read("a"), world.model.requests[1].results[1]]).toEqual(["old", expect.stringContaining("this reply")]);
});

test("the calls that waited behind an interrupted command do not run, and its output holds no part of a key", async () => {
  const output = `printf '%s%01990d' ${KEY} 0`;
  const world = await createWorld([read("a"), [hold(output), write("a", "new")], "done"], {
    ...withKey,
    files: { a: "old" },
  });
  await world.brood("run", "Go", "--detach");
  await expect.poll(() => world.exists("held")).toBe(true);
  await world.brood("restart", "last", "1");
  await world.brood("wait");
  const [command, later] = world.model.requests.at(-1).results;
  expect([world.read("a"), later]).toEqual(["old", "This call was interrupted before it began."]);
  expect(command).toMatch(/outcome is unknown.*0{1990}$/s);
  expect(command).not.toContain(KEY.slice(-8));
});

test("a file whose text a hook has changed was not seen", async () => {
  const world = await createWorld([read("a"), ({ results }) => write("a", results[0]), "done"], {
    files: {
      a: "token=1234",
      "hide.mjs": `export default (api) => api.on("tool_result", ({ content }) =>
        ({ content: [{ type: "text", text: content[0].text.replace("1234", "****") }] }));`,
    },
  });
  world.configure({ extensions: [join(world.cwd, "hide.mjs")] });
  await world.run("Go");
  expect(world.read("a")).toBe("token=1234");
});

test("two runs, each with a store of its own, keep every edit that they make in one file", async () => {
  const marks = (who) => Array.from({ length: 10 }, (_, index) => `<${who} ${index}>`);
  const both = Promise.withResolvers();
  const edits = (who) => async () => {
    if (world.model.requests.length === 2) both.resolve();
    await both.promise;
    return marks(who).map((mark) => call("edit", { path: "big", edits: [{ oldText: mark, newText: "made" }] }));
  };
  const filler = "a line\n".repeat(200_000);
  const world = await createWorld(
    { One: [edits("a"), "done"], Two: [edits("b"), "done"] },
    { files: { big: [...marks("a"), ...marks("b"), filler].join("\n") } },
  );
  await Promise.all(
    ["One", "Two"].map((task) => world.brood("run", task, { env: { BROOD_HOME: join(world.folder, task) } })),
  );
  expect(world.read("big") === "made\n".repeat(20) + filler).toBe(true);
});

test("a file that was read before a resume is not written back with a blank for its key", async () => {
  const shown = ({ messages }) => messages.find(({ role }) => role === "tool").text;
  const writeBack = (request) => [write("app.env", shown(request)), bash(`echo '${shown(request)}' > app.env`)];
  const world = await createWorld([read("app.env"), "done", writeBack, "done"], withKey);
  writeFileSync(join(world.cwd, "app.env"), `KEY=${KEY}`);
  await world.run("Go");
  await world.brood("resume", "--message", "Write it back");
  expect(requestsOf(world, "Go").at(-1).results).toEqual(Array(2).fill(expect.stringContaining("is not a key")));
  expect(world.read("app.env")).toBe(`KEY=${KEY}`);
});
