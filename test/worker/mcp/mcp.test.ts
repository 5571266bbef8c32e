import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import { describe, expect, test } from "vitest";
import { only } from "../../support/journal.ts";
import { serve } from "../../support/mcp-http.ts";
import { API_NAMES, call, usage } from "../../support/model.ts";
import { forEachTable } from "../../support/process-tables.ts";
import { createWorld } from "../../support/world.ts";
import { PNG } from "../extensions/extended.ts";
import { oddServer } from "./odd-server.ts";

const READ = "mcp__files__read_text_file";
const ODD = join(import.meta.dirname, "odd-server.ts");
const files = (exposure) => ({ files: { command: "mcp-server-filesystem", args: ["."], exposure } });
const odd = (name = "odd", exposure = "direct") => ({
  [name]: { command: "sh", args: ["-c", `echo ${name} >> started; exec "$0" "$1"`, process.execPath, ODD], exposure },
});
const served = (script, mcpServers, { settings, ...options } = {}) =>
  createWorld(script, { files: { "a.txt": "apple" }, ...options, settings: { ...settings, mcpServers } });
const added = ({ tools }) => tools.filter((name) => /^(mcp__|tool_search|codemode)/.test(name));

describe("exposures, with the real filesystem server", () => {
  test("direct tools are in the first request", async () => {
    const world = await served([call(READ, { path: "a.txt" }), "done"], files("direct"));
    await world.run("Go");
    expect(added(world.model.requests[0])).not.toContain("tool_search");
    expect(world.model.requests[1].results).toEqual(["apple"]);
  });

  test("deferred tools join the request after a search, and are still there after a crash", async () => {
    const search = call("tool_search", { query: "read text file" });
    const crash = call("bash", { command: "kill -9 $PPID" });
    const world = await served([search, crash, call(READ, { path: "a.txt" }), "done"], files());
    const { events } = await world.run("Go");
    const [first, second, third, last] = world.model.requests;
    expect(added(first)).toEqual(["tool_search"]);
    expect(added(second).slice(0, 2)).toEqual(["tool_search", READ]);
    expect(only(events, "recovery")).toMatchObject([{ cause: "crash" }]);
    expect([third.tools, last.results]).toEqual([second.tools, ["apple"]]);
  });

  test("found tools go with the conversation to a forked child, to its own fork, and to a forked run", async () => {
    const fork = (task) => call("delegate", { task, context: "fork" });
    const replies = [call("tool_search", { query: READ }), fork("Child"), fork("Grandchild")];
    // The scripted model's own count leaves the tools out, which with this many looks like a prompt that was cut.
    const world = await served(() => [replies.shift() ?? "done", usage(null)], files());
    const { events } = await world.run("Go");
    expect(only(events, "agent.created").map(({ agent }) => agent)).toEqual(["1", "1.1", "1.1.1"]);
    expect((await world.brood("fork", "--at", String(events.length), "--message", "Again")).status).toBe(0);
    expect(world.model.requests.map(({ tools }) => tools.includes(READ))).toEqual([false, ...Array(6).fill(true)]);
  });

  test("codemode tools are declared to scripts, and reach nothing else", async () => {
    const script = call("codemode", { code: `return (await tools.${READ}({ path: "a.txt" })).length` });
    const world = await served([[script, call(READ, { path: "a.txt" })], "done"], files("codemode"));
    await world.run("Go");
    expect(added(world.model.requests[0])).toEqual(["codemode"]);
    expect(JSON.stringify(world.model.requests[0].body.tools)).toContain(`tools.${READ}(args`);
    expect(world.model.requests[1].results).toEqual(["5", expect.stringContaining("There is no tool")]);
  });
});

describe("who gets which server", () => {
  const mcpServers = { ...odd("a"), ...odd("b", "deferred"), ...odd("c", "hidden") };
  test.for([
    [{ tools: ["read"] }, [], "", []],
    [{ tools: ["mcp__a__pid", "mcp__c"] }, [], "a", ["mcp__a__pid"]],
    [{ tools: ["mcp__b__pid"] }, [], "b", ["mcp__b__pid", "tool_search"]],
    [{ disallowedTools: ["mcp__a"] }, [], "b", ["tool_search"]],
    [{ tools: ["mcp__a", "mcp__b"] }, ["--tools", "mcp__a__fail"], "a", ["mcp__a__fail"]],
    [{}, ["--read-only"], "", []],
  ])("an agent with %j and the flags %j starts %j", async ([keys, flags, started, offered]) => {
    const agent = `---\n${JSON.stringify({ description: "Picky", ...keys })}\n---\nWork.`;
    const world = await served(["done"], mcpServers, { files: { ".brood/agents/picky.md": agent, started: "" } });
    await world.run("Go", "--agent", "picky", ...flags);
    expect([world.read("started").trim(), added(world.model.requests[0])]).toEqual([started, offered]);
  });
});

test("of many agents, only the first and those that call a server start it", async () => {
  const reply = ({ task, results, tools }) => {
    if (task === "search" && !tools.includes("mcp__b__pid")) return call("tool_search", { query: "pid" });
    return task === "call" && results.length === 0 ? call("mcp__a__pid", {}) : "done";
  };
  const mcpServers = {
    ...odd("a"),
    ...odd("b", "deferred"),
    quits: { command: "sh", args: ["-c", "echo q >> started"] },
  };
  const files = { "tasks.txt": "idle\nidle too\nsearch\ncall\nidle again\n", started: "" };
  const world = await served(reply, mcpServers, { files });
  const { status, stderr } = await world.brood("batch", "tasks.txt", "--concurrency", "2");
  expect([status, stderr]).toEqual([0, expect.stringContaining("server quits did not start")]);
  const starts = (name) => world.read("started").split(name).length - 1;
  expect(starts("a")).toBe(2);
  // On a busy machine, a first agent may end before a deferred server has answered.
  expect(Math.max(starts("b"), starts("q"))).toBeLessThanOrEqual(2);
  expect(world.model.requests.every(({ tools }) => tools.includes("mcp__a__pid"))).toBe(true);
  expect(world.model.requests.findLast(({ task }) => task === "call").results[0]).toMatch(/^\d+$/);
});

test("a server of the 2026 revision gives its instructions, and a changed list holds from the next request", async () => {
  const args = [join(import.meta.dirname, "modern-server.ts")];
  const modern = {
    command: process.execPath,
    args,
    exposure: "hidden",
    toolExposure: { wipe: "hidden", "*": "direct" },
  };
  const world = await served([call("mcp__modern__unlock", {}), call("mcp__modern__open", {}), "done"], { modern });
  await world.run("Go");
  const [first, second, third] = world.model.requests;
  expect([added(first), added(second), third.results]).toEqual([
    ["mcp__modern__unlock"],
    ["mcp__modern__open"],
    ["opened"],
  ]);
  expect([first.system, third.system]).toEqual([expect.stringContaining("Unlock first."), first.system]);
});

describe("a server with odd ways", () => {
  test.for(API_NAMES)("its paged list, names, images and errors suit %s, and it gets the call's trace", async (api) => {
    const calls = ["trace", "repo_delete", "fail", "picture"].map((name) => call(`mcp__odd__${name}`, {}));
    const permissions = { deny: ["mcp__odd__repo.delete"] };
    const world = await served([calls, "done"], odd(), { api, settings: { permissions } });
    const { events } = await world.run("Go");
    const names = ["die", "dump", "fail", "hang", "picture", "pid", "repo_delete", "trace"];
    expect(added(world.model.requests[0])).toEqual(names.map((name) => `mcp__odd__${name}`));
    const ended = (name) => only(events, "tool.ended", { tool: `mcp__odd__${name}` })[0];
    const contextOf = ({ span }) => `00-${events[0].traceId}-${span}-01`;
    const [attempt] = only(events, "attempt.started");
    expect(ended("trace").result).toBe(`${contextOf(ended("trace"))} in ${contextOf(attempt)}`);
    expect(ended("repo_delete").result).toContain("is denied");
    expect(ended("fail")).toMatchObject({ status: "error", result: "no such row" });
    expect(JSON.stringify(world.model.requests[1].body)).toContain(PNG);
  });

  async function between(middle, settings) {
    const calls = ["pid", middle, "pid"].map((name) => call(`mcp__odd__${name}`, {}));
    const world = await served([...calls, "done"], odd(), { settings });
    const [before, result, after] = only((await world.run("Go")).events, "tool.ended").map(({ result }) => result);
    expect(after).toMatch(/^\d+$/);
    return { result, isSameServer: before === after };
  }

  test("a call that hangs times out, and the server is kept", async () => {
    expect(await between("hang", { timeouts: { tool: "3s" } })).toEqual({
      result: "This call timed out after 3s",
      isSameServer: true,
    });
  });

  test("if it dies the call is an error, and the next one starts it again", async () => {
    expect(await between("die")).toEqual({
      result: expect.stringMatching(/server odd failed.*out of luck/s),
      isSameServer: false,
    });
  });

  test("the agent and the last line are told of servers that do not start, and a silent deferred one holds nothing up", async () => {
    const world = await served(["done"], {
      missing: { command: "no-such-program", exposure: "direct" },
      quits: { command: "sh", args: ["-c", "echo no token >&2"], exposure: "direct" },
      silent: { command: "sleep", args: ["600"] },
    });
    const { events, outcome, stderr } = await world.run("Go");
    expect(outcome.result).toBe("done");
    expect(JSON.stringify(world.model.requests[0].body)).toMatch(/did not start.*: missing, quits/);
    expect(stderr).toMatch(/succeeded.*servers missing, quits did not start.\n$/);
    expect(
      only(events, "warning")
        .map(({ message }) => message)
        .sort(),
    ).toEqual([
      expect.stringMatching(/missing did not start.*no-such-program/),
      expect.stringMatching(/quits did not start.*no token/s),
    ]);
  });

  test("a server that fails late is told of in the next request, and not in a later start that has it", async () => {
    const late = { command: "sh", args: ["-c", "until [ -e go ]; do sleep 0.1; done"] };
    const world = await served(
      [call("bash", { command: "touch go; until [ -e told ]; do sleep 0.1; done" }), "done", "more"],
      { late },
    );
    const run = world.start("run", "--json", "Go");
    await run.event("warning");
    world.write("told", "");
    await run.exited;
    world.configure({});
    const { stderr } = await world.brood("resume", "--message", "More");
    expect(world.model.requests.map(({ system }) => system.includes("did not start"))).toEqual([false, true, false]);
    expect(stderr).not.toContain("did not start");
  });

  test("an agent whose tools name a server that does not start fails", async () => {
    const world = await served(["done"], { quits: { command: "true" } });
    const { outcome } = await world.run("Go", "--tools", "read,mcp__quits");
    expect([outcome.status, outcome.cause, world.model.requests]).toEqual(["failed", "setup", []]);
  });

  test("a large result is cut, and one past the limit is an error that leaves the server as it was", async () => {
    const [pid, dump] = [call("mcp__odd__pid", {}), (mb) => call("mcp__odd__dump", { mb })];
    const world = await served([[pid, dump(12), dump(40), pid], "done"], odd());
    await world.run("Go");
    const [before, large, tooLarge, after] = world.model.requests[1].results;
    expect([large.slice(-300), tooLarge, after]).toEqual([
      expect.stringContaining("[Cut"),
      expect.stringContaining("32 MB"),
      before,
    ]);
  });

  forEachTable(() => {
    test("it does not outlive a supervisor that is killed", async () => {
      const world = await served([call("mcp__odd__hang", {})], odd());
      const run = world.start("run", "--json", "Go");
      await run.event("tool.started");
      run.kill("SIGKILL");
      await expect.poll(world.leftovers).toEqual([]);
    });
  });
});

test("a server over HTTP gets its headers, and its session is closed", async () => {
  const transport = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  await oddServer().connect(transport);
  const seen = new Set();
  const url = await serve((request) => {
    seen.add(`${request.method} ${request.headers.get("authorization")}`);
    return transport.handleRequest(request);
  });
  const world = await served([call("mcp__web__pid", {}), "done"], {
    web: { url, headers: { Authorization: "Bearer x" }, exposure: "direct" },
  });
  await world.run("Go");
  expect(world.model.requests[1].results).toEqual([String(process.pid)]);
  expect([...seen]).toEqual(expect.arrayContaining(["POST Bearer x", "DELETE Bearer x"]));
});
