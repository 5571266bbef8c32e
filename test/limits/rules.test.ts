import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { only } from "../support/journal.ts";
import { call } from "../support/model.ts";
import { BROOD, createWorld } from "../support/world.ts";

const bash = (command) => call("bash", { command });
const write = (path) => call("write", { path, content: "x" });

/** A lead that delegates to a child, which delegates to a grandchild with these replies. */
const twoLevelsDown = (replies, child = {}) => ({
  "top task": [call("delegate", { task: "middle task", ...child }), "done"],
  "middle task": [call("delegate", { task: "bottom task" }), "done"],
  "bottom task": [...replies, "done"],
});
const lastRequest = (world) => world.model.requests.findLast(({ task }) => task.includes("bottom task"));

test("the user's, the project's and an agent's rules add up, two levels down", async () => {
  const calls = [bash("ls && rm keep"), write("a.lock"), write("sub/../a.env"), bash("touch fine")];
  const world = await createWorld(twoLevelsDown([calls], { agent: "careful" }), {
    settings: {
      permissions: { ask: ["write(*.env)"] },
      agents: { careful: { description: "Careful", prompt: "Take care.", permissions: { deny: ["Bash(rm:*)"] } } },
    },
    files: { keep: "", ".brood/config.yaml": 'permissions: { deny: ["write(*.lock)"], allow: [write, bash] }' },
  });
  await world.run("top task");
  expect(["keep", "a.lock", "a.env", "fine"].filter(world.exists)).toEqual(["keep", "fine"]);
  expect(lastRequest(world).results.slice(0, 3)).toEqual(
    ["Bash(rm:*)", "write(*.lock)", "write(*.env)"].map((rule) => expect.stringContaining(rule)),
  );
});

test("grep skips a file that a read rule guards", async () => {
  const world = await createWorld([call("grep", { pattern: "KEY" }), "done"], {
    settings: { permissions: { deny: ["read(*.env)"] } },
    files: { "prod.env": "KEY=hidden", "notes.md": "KEY=shown" },
  });
  await world.run("look");
  const [found] = world.model.requests[1].results;
  expect(found).toContain("KEY=shown");
  expect(found).not.toContain("KEY=hidden");
});

test("an approval reaches the person from two levels down, and holds for one call", async () => {
  const world = await createWorld(twoLevelsDown([write("yes.env"), write("no.env")]), {
    settings: { permissions: { ask: ["write(*.env)"] } },
  });
  const run = (await world.brood("run", "--detach", "top task")).stdout.trim();
  const requests = async () => only(await world.journal(run), "request.opened", { kind: "approval", agent: "1.1.1" });
  for (const [index, answer] of ["allow", "deny"].entries()) {
    await expect.poll(requests).toHaveLength(index + 1);
    expect((await world.brood("answer", run, String((await requests())[index].request), answer)).status).toBe(0);
  }
  expect((await world.brood("wait", run)).status).toBe(0);
  expect(["yes.env", "no.env"].filter(world.exists)).toEqual(["yes.env"]);
});

test.each([
  [["--read-only"], ["agents", "ask", "delegate", "find", "grep", "ls", "read", "todo"]],
  [
    ["--tools", "delegate,read"],
    ["delegate", "read"],
  ],
])("%j binds a grandchild, though its parent lists more tools", async (flags, tools) => {
  const world = await createWorld(twoLevelsDown([[write("a"), bash("touch b")]], { agent: "eager" }), {
    settings: { agents: { eager: { description: "Eager", prompt: "Go.", tools: ["delegate", "bash", "write"] } } },
  });
  await world.run("top task", ...flags);
  expect(lastRequest(world).tools.toSorted()).toEqual(tools);
  expect(["a", "b"].filter(world.exists)).toEqual([]);
});

test("an agent is told its parts of tools and held to them, on a redirect too, and its child is not", async () => {
  const asked = [];
  const server = createServer(({ url }, response) => {
    asked.push(url);
    response.writeHead(url === "/page" ? 200 : 302, { location: `http://localhost:${port}/moved` }).end("The page");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const { port } = server.address();
  const fetch = (path) => call("fetch", { url: `http://127.0.0.1:${port}${path}` });
  const calls = [bash("echo fine"), bash("echo $(touch a)"), fetch("/page"), fetch("/old")];
  const delegations = ["scout", "general"].map((agent) => call("delegate", { task: "child task", agent }));
  const tools = "Bash(echo:*), WebFetch(domain:127.0.0.1), Agent(general-purpose)";
  const world = await createWorld(
    { "top task": [[...calls, ...delegations], "done"], "child task": [bash("touch b"), "made"] },
    { files: { ".claude/agents/narrow.md": `---\ntools: ${tools}\n---\nGo.` } },
  );
  await world.run("top task", "--agent", "narrow");
  const { results, body } = world.model.requests.at(-1);
  const expected = [/^fine/, /only for echo:\*, and not for `touch a`/, /^The page$/, /not for a request to localhost/];
  expect(results).toEqual(
    [...expected, /not for a delegation to scout/, /^made/].map((each) => expect.stringMatching(each)),
  );
  expect([["a", "b"].filter(world.exists), asked.toSorted()]).toEqual([["b"], ["/old", "/page"]]);
  expect(JSON.stringify(body.tools)).toMatch(/only for: echo:\*.*only for: domain:127.0.0.1.*- general:/);
  expect(JSON.stringify(body.tools)).not.toContain("scout");
});

test("a command sees its run in BROOD_RUN, and cannot answer or trust", async () => {
  const brood = BROOD.map((word) => `'${word}'`).join(" ");
  const commands = ["echo $BROOD_RUN", `${brood} answer last 1 allow`, `${brood} trust`];
  const world = await createWorld([commands.map(bash), "done"]);
  const { outcome } = await world.run("try");
  const [run, ...refusals] = world.model.requests[1].results;
  expect(run.trim()).toBe(outcome.run);
  expect(refusals).toEqual(Array(2).fill(expect.stringMatching(/BROOD_RUN.*Exit status 2/s)));
});

test("a malformed rule stops the run before any request", async () => {
  const world = await createWorld(["done"], { settings: { permissions: { deny: ["bash(rm *"] } } });
  expect(await world.brood("run", "go")).toMatchObject({ status: 2, stderr: expect.stringContaining("bash(rm *") });
  expect(world.model.requests).toEqual([]);
});

test("so does a restriction of Claude Code's that cannot be applied", async () => {
  const world = await createWorld(["done"], { files: { ".claude/settings.json": '{"sandbox":{"enabled":true}}' } });
  expect(await world.brood("run", "go")).toMatchObject({ status: 2, stderr: expect.stringContaining("--sandbox") });
  expect(world.model.requests).toEqual([]);
});
