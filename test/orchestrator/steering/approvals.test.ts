import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { bash, delegate, write } from "../../support/calls.ts";
import { only } from "../../support/journal.ts";
import { call } from "../../support/model.ts";
import { createWorld } from "../../support/world.ts";
import { detach, finished, succeed } from "./live.ts";

test("always lifts the rules that asked, for every agent and past a resume, and no other rule", async () => {
  const world = await createWorld(
    {
      Lead: [[bash("touch a"), bash("touch b")], delegate("Child"), bash("touch secret"), "done"],
      Child: [bash("touch c"), "ok"],
      Again: [bash("touch d"), "again"],
    },
    { settings: { permissions: { ask: ["bash(touch *)", "bash(touch secret*)"] } } },
  );
  const run = await detach(world, "Lead");
  await run.event("request.opened", {}, 2);
  await succeed(world, "answer", "last", "r1", "always");
  expect(await run.event("request.opened", {}, 3)).toMatchObject({
    rules: ["bash(touch *)", "bash(touch secret*)"],
    text: expect.stringContaining("The rule bash(touch secret*) asks"),
  });
  await succeed(world, "answer", "last", "r3", "deny");
  await finished(world, run);
  await succeed(world, "resume", "--message", "Again");
  expect(["a", "b", "c", "secret", "d"].map(world.exists)).toEqual([true, true, true, false, true]);
  expect(only(await world.journal(), "request.opened")).toHaveLength(3);
});

test("an answer is to one request, and a call that is redirected asks again", async () => {
  const asked = [];
  const server = createServer(({ url }, response) => {
    asked.push(url);
    response.writeHead(302, { location: `http://localhost:${server.address().port}/second` }).end();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close());
  await once(server, "listening");
  const world = await createWorld([call("fetch", { url: `http://127.0.0.1:${server.address().port}/first` }), "done"], {
    settings: { permissions: { ask: ["fetch(domain:127.0.0.1)", "fetch(domain:localhost)"] } },
  });
  const run = await detach(world, "Go");
  await run.event("request.opened");
  await succeed(world, "answer", "last", "r1", "always");
  expect(await run.event("request.opened", {}, 2)).toMatchObject({ rules: ["fetch(domain:localhost)"] });
  await succeed(world, "answer", "last", "r2", "deny");
  await finished(world, run);
  expect(asked).toEqual(["/first"]);
});

test("a call that a deny rule may cover is allowed only once", async () => {
  const world = await createWorld([bash('"$(echo touch)" a'), "done"], {
    settings: { permissions: { deny: ["bash(rm *)"] } },
  });
  const run = await detach(world, "Go");
  expect(await run.event("request.opened")).not.toHaveProperty("rules");
  expect(await world.brood("answer", "last", "r1", "always")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("only once"),
  });
  await succeed(world, "answer", "last", "r1", "allow");
  await finished(world, run);
});

test("an edit's approval shows its diff, and nothing of a file that a rule guards", async () => {
  const edit = (path, oldText) => call("edit", { path, edits: [{ oldText, newText: "TWO" }] });
  const world = await createWorld(
    [
      [edit("a.txt", "two"), write("new.txt", "fresh\n"), write("vault.txt", "open\n"), edit("b.txt", "absent")],
      "done",
    ],
    {
      files: { "a.txt": "one\ntwo\nthree\n", "b.txt": "b\n", "vault.txt": "hidden\n" },
      settings: { permissions: { ask: ["write", "read(vault.txt)"] } },
    },
  );
  const { events } = await world.run("Edit");
  const texts = only(events, "request.opened").map(({ text }) => text.split("\n").toSpliced(1, 1));
  expect(texts.sort()).toEqual([
    ["edit a.txt", "@@ -1,3 +1,3 @@", " one", "-two", "+TWO", " three"],
    [
      "edit b.txt",
      expect.stringMatching(/^@@ Not compared with the file: /),
      "@@ -1,1 +1,1 @@",
      "-absent",
      expect.any(String),
      "+TWO",
      expect.any(String),
    ],
    ["write new.txt", "@@ -1,0 +1,1 @@", "+fresh"],
    [
      "write vault.txt",
      "@@ Not compared with the file: a rule or a hook guards what it holds @@",
      "@@ -1,0 +1,1 @@",
      "+open",
    ],
  ]);
});
