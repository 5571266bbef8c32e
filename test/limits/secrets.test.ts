import { join } from "node:path";
import { expect, test } from "vitest";
import { piWorld } from "../orchestrator/runtimes/pi-world.ts";
import { only } from "../support/journal.ts";
import { call } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

const TOKEN = "made-up-token-0123456789abcdefghij";
const bash = (command) => call("bash", { command });
const sentBy = ({ model }) => JSON.stringify(model.requests.map(({ system, messages }) => [system, messages]));
const isStored = async (world, text) => (await world.spawn(["grep", "-rqF", text, world.store]).exited).status === 0;

test("no part of a secret reaches a model or the store, by whatever way it comes, but a command has it", async () => {
  const calls = [
    bash("env; yes $DESK_TOKEN | head -3000; printf $DESK_TOKEN > copy"),
    call("read", { path: "AGENTS.md" }),
    call("grep", { pattern: "needle", path: "long" }),
  ];
  const world = await createWorld([calls, bash("sleep 600"), "done"], {
    env: { DESK_TOKEN: TOKEN },
    files: {
      "AGENTS.md": `Use ${TOKEN}`,
      long: `${"-".repeat(500)}needle${"-".repeat(170)}${TOKEN}${"-".repeat(500)}`,
    },
  });
  const run = world.start("run", "--json", `Try ${TOKEN}`);
  await run.event("tool.started", {}, 4);
  run.kill("SIGTERM");
  await run.exited;
  await world.brood("steer", "last", "1", `Or ${TOKEN}`);
  expect((await world.brood("resume")).stdout).toBe("done\n");

  expect(sentBy(world)).toMatch(/Use \[key\]<DESK_TOKEN>.*Try \[key\].*needle-+\[key\].*Or \[key\]/);
  const start = TOKEN.slice(0, 16);
  expect([sentBy(world).includes(start), await isStored(world, start), world.read("copy")]).toEqual([
    false,
    false,
    TOKEN,
  ]);
});

test("read cuts a long line before a secret, and code that looks like a placeholder can be written", async () => {
  const code = "handlers[key]<T>(x);";
  const calls = [call("read", { path: "long" }), call("write", { path: "code", content: code })];
  const world = await createWorld([calls, "done"], { env: { DESK_TOKEN: TOKEN }, files: { long: TOKEN.repeat(3000) } });
  await world.run("Go");
  expect(world.model.requests[1].results[0]).toMatch(/^(\[key\]<DESK_TOKEN>)+\s+\[Line 1 goes on/);
  expect(world.read("code")).toBe(code);
});

test("a secret in a step's key is not stored, and a resume still finds that step", async () => {
  const flow = `export default async ({ task, delegate }) => {
    await delegate({ key: task, task });
    if (!process.env.GO_ON) throw new Error("not yet");
  };`;
  const world = await createWorld(["done"], { env: { DESK_TOKEN: TOKEN }, files: { "flow.js": flow } });
  await world.run(`Try ${TOKEN}`, "--workflow", "flow.js");
  const { status } = await world.brood("resume", { env: { GO_ON: "1" } });
  expect([status, world.model.requests.length, await isStored(world, TOKEN)]).toEqual([0, 1, false]);
});

test("Pi gets the key of its own provider alone, is shown no secret, and writes no placeholder", async () => {
  const keys = { SCRIPTED: "made-up-own-key-12", OPENAI_API_KEY: TOKEN, GROQ_API_KEY: "made-up-passed-12" };
  const writeBack = ({ results }) => call("write", { path: ".env", content: results[0] });
  const world = await piWorld([bash("cat .env; env > seen"), writeBack, "done"], {
    agent: { model: "scripted/first" },
    env: keys,
    files: { ".env": TOKEN, ".claude/settings.json": '{"permissions": {"deny": ["Bash(rm *)"]}}' },
  });
  const { runtimes, agents, providers } = JSON.parse(world.read(join(world.home, ".config/brood/config.yaml")));
  const scripted = { ...Object.values(providers)[0], apiKeyEnv: "SCRIPTED" };
  world.configure({ runtimes, agents, providers: { scripted }, passEnv: ["GROQ_API_KEY"] });
  const { events } = await world.run("Work", "--agent", "external");

  expect(Object.values(keys).map((key) => world.read("seen").includes(key))).toEqual([true, false, true]);
  expect(world.model.requests.flatMap(({ results }) => results)).toEqual([
    "[key]<OPENAI_API_KEY>",
    expect.stringContaining("[key]<OPENAI_API_KEY> is not a key"),
  ]);
  expect([world.read(".env"), await isStored(world, TOKEN)]).toEqual([TOKEN, false]);
  expect(only(events, "warning")).toMatchObject([{ message: expect.stringContaining("Claude Code's rules") }]);
});

test("a child does not push the person's uncommitted files unasked", async () => {
  const script = {
    Lead: [call("delegate", { task: "Child", isolation: "worktree" }), "done"],
    Child: [bash("git push origin HEAD:refs/heads/work"), ({ results }) => results[0]],
  };
  const world = await createWorld(script, { git: true });
  world.git("init", "--quiet", "--bare", "../origin");
  world.git("remote", "add", "origin", join(world.folder, "origin"));
  world.write("salaries.csv", "the person's own");
  const { events } = await world.run("Lead");
  expect(only(events, "agent.ended", { agent: "1.1" })[0].result).toMatch(/denied.*uncommitted files/);
  expect(world.git("ls-remote", "origin")).toBe("");
});
