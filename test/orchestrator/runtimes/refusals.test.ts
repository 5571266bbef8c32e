import { expect, test } from "vitest";
import { only } from "../../support/journal.ts";
import { call } from "../../support/model.ts";
import { createWorld } from "../../support/world.ts";
import { recoveriesIn } from "./external-run.ts";

const RULES = { permissions: { deny: ["bash(rm*)"] } };

function worldWith({ protocol = "acp", command = ["touch", "started"], settings, external, lead = {} }) {
  return createWorld([call("delegate", { task: "Work", agent: "external" }), ({ results }) => results[0]], {
    settings: {
      runtimes: { other: { protocol, command } },
      agents: { lead, external: { runtime: "other", ...external } },
      ...settings,
    },
  });
}

test.for([
  ["--read-only", { protocol: "pi" }, ["--read-only"]],
  ["--tools", { protocol: "pi" }, ["--tools", "read"]],
  ["the sandbox", { protocol: "pi" }, ["--sandbox"]],
  ["deny and ask rules", { settings: RULES }, []],
  ["deny and ask rules", { external: RULES }, []],
  ["the agent's list of tools", { external: { tools: ["read"] } }, []],
])("a top-level agent whose runtime cannot enforce %s is a wrong call", async ([bound, setUp, flags]) => {
  const world = await worldWith(setUp);
  const { status, stderr } = await world.brood("run", "--agent", "external", "Work", ...flags);
  expect([status, world.exists("started")]).toEqual([2, false]);
  expect(stderr).toContain(`cannot enforce ${bound}`);
});

test("an agent under rules cannot get round them by delegating", async () => {
  const { events, outcome } = await (await worldWith({ lead: RULES })).run("Lead");
  expect(outcome.result).toContain("cannot enforce deny and ask rules");
  expect(only(events, "agent.created")).toHaveLength(1);
});

const shell = (script) => ["sh", "-c", script];

test.for([
  ["pi", "is missing", ["no-such-program"], /no-such-program could not be started/],
  ["acp", "is missing", ["no-such-program"], /no-such-program could not be started/],
  ["pi", "exits", shell("echo Log in first >&2; exit 4"), /exited with status 4:\nLog in first/],
  ["acp", "prints its usage", shell("echo Usage: x; echo Wrong flag >&2"), /"Usage: x".*\nWrong flag/],
  ["pi", "babbles", shell("echo Listen >&2; yes"), /It wrote "y".*\nListen/],
  ["acp", "echoes", ["cat"], /could not be followed.*initialize/],
])("a program for %s that %s fails its agent with `setup`", async ([protocol, , command, words]) => {
  const { events, outcome } = await (await worldWith({ protocol, command })).run("Lead");
  expect(only(events, "agent.ended", { agent: "1.1" })).toMatchObject([{ status: "failed", cause: "setup" }]);
  expect(outcome.result).toMatch(words);
  expect(recoveriesIn(events)).toEqual([]);
});
