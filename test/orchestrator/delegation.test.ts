import { expect, test } from "vitest";
import { agents, bash, delegate, hold, requestsOf, userTexts, write } from "../support/calls.ts";
import { only } from "../support/journal.ts";
import { API_NAMES, call, httpError, reasoning, usage } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

const echo = ({ results }) => results.join("\n");
const countIn = (request, text) => JSON.stringify(request.messages).split(text).length - 1;

test.each(API_NAMES)("%s: three levels of agents fix a bug, each under the call that made it", async (api) => {
  const spent = usage({ input: 1000, cachedInput: 500, output: 100 });
  const world = await createWorld(
    {
      Lead: [[reasoning("split it"), delegate("Fix"), spent], ({ results }) => [results[0], spent]],
      Fix: [
        [call("edit", { path: "sum.js", edits: [{ oldText: "-", newText: "+" }] }), spent],
        [delegate("Try"), spent],
        ({ results }) => [results[0], spent],
      ],
      Try: [
        [bash("node -p 'require(\"./sum.js\")(2, 3)'"), spent],
        ({ results }) => [`It gives ${results[0].trim()}`, spent],
      ],
    },
    { api, files: { "sum.js": "module.exports = (a, b) => a - b;" } },
  );
  const { events, outcome } = await world.run("Lead");

  expect(outcome.result).toMatch(
    /^It gives 5\n\n\[agent 1\.1\.1\]\n.*\[agent 1\.1\]\n.*modified sum\.js\n.*of agent 1\.1\.1 exited 0$/s,
  );
  expect(outcome.usage).toEqual({
    input: 7000,
    cachedInput: 3500,
    cacheWrite: 0,
    output: 700,
    cost: expect.closeTo(0.0147),
  });
  const [cause] = only(events, "tool.started", { agent: "1.1", tool: "delegate" });
  expect(only(events, "agent.created").at(-1)).toMatchObject({
    agent: "1.1.1",
    parent: "1.1",
    parentToolCallId: cause.toolCallId,
  });
  expect(only(events, "tool.started", { tool: "bash" })[0].parentToolCallId).toBe(cause.toolCallId);
  expect(new Set(only(events, "attempt.started").map(({ pid }) => pid)).size).toBe(3);
});

test("the prompt and the default tools stay under 2,500 tokens, and are the same bytes on every request", async () => {
  const world = await createWorld([call("ls"), "done"]);
  await world.run("Look");
  const [first, second] = world.model.requests.map(({ system, body }) => JSON.stringify([system, body.tools]));
  expect(second).toBe(first);
  expect(world.model.requests[0].tools).toEqual([
    "read",
    "write",
    "edit",
    "bash",
    "grep",
    "find",
    "ls",
    "fetch",
    "delegate",
    "agents",
    "ask",
    "jobs",
    "todo",
  ]);
  expect(first.length / 3).toBeLessThan(2500); // JSON takes more tokens than prose, which has about four characters in each.
});

test("null for an optional argument counts as leaving it out", async () => {
  const calls = [
    call("read", { path: "a", offset: null, limit: null }),
    delegate("Child", { agent: null, background: null, schema: null }),
    call("read", { path: null }),
  ];
  const world = await createWorld({ Lead: [calls, "done"], Child: ["found"] }, { files: { a: "text" } });
  await world.run("Lead");
  expect(world.model.requests.at(-1).results).toEqual([
    "text",
    expect.stringContaining("found"),
    expect.stringMatching(/wrong.*path/),
  ]);
});

test("wrong calls run nothing, are recorded, and tell the model what was wrong", async () => {
  const wrong = [
    call("raed"),
    call("read", { file: 1 }),
    call("write", '{"path": "a'),
    agents("kill", "1.1"),
    agents("wait", "1"),
    delegate("x", { agent: "nobody" }),
    agents("wait", undefined, "Also fix the tests"),
  ];
  const world = await createWorld([wrong, "done"]);
  const { events } = await world.run("Stumble");
  expect(only(events, "tool.ended", { status: "error" })).toHaveLength(7);
  expect(world.model.requests[1].results).toEqual(
    [
      /no tool "raed".*read, write/,
      /path/,
      /arguments/,
      /action .*list, wait/,
      /no agent 1 below you/,
      /"nobody".*scout/,
      /`message` is for `send`/,
    ].map((text) => expect.stringMatching(text)),
  );
});

test("calls that share an id get their own", async () => {
  const same = (each) => ({ ...each, id: "call_0" });
  const world = await createWorld([[same(bash("echo a")), same(bash("echo b"))], same(bash("echo c")), "done"]);
  const { events } = await world.run("Echo");
  const ids = only(events, "tool.started").map(({ toolCallId }) => toolCallId);
  expect([ids[0], new Set(ids).size]).toEqual(["call_0", 3]);
  const asked = only(events, "model.ended").flatMap(({ reply }) => reply.parts.flatMap(({ id }) => id ?? []));
  expect(ids).toEqual(asked);
  const results = world.model.requests.map(({ results }) => results.map((text) => text.trim()));
  expect(results).toEqual([[], ["a", "b"], ["c"]]);
});

test("with one slot, a waiting parent holds none and queued children start in order", async () => {
  const world = await createWorld(
    {
      Lead: [[delegate("Middle"), delegate("Leaf"), delegate("Leaf")], "done"],
      Middle: [delegate("Leaf"), "ok"],
      Leaf: ["ok"],
    },
    { settings: { limits: { concurrency: 1 } } },
  );
  const { events } = await world.run("Lead");
  expect(only(events, "attempt.started").map(({ agent }) => agent)).toEqual(["1", "1.1", "1.2", "1.3", "1.1.1"]);
  expect(
    events
      .filter(({ type }) => type.startsWith("model."))
      .every(({ type }, index) => type.endsWith(index % 2 ? "ended" : "started")),
  ).toBe(true);
});

test.each([
  [{ depth: 1 }, 3, /limits.depth/],
  [{ agents: 1 }, 2, /limits.agents/],
])("%j stops agents that all delegate, and tells them why", async (limits, count, why) => {
  const world = await createWorld([[delegate("More"), delegate("More")], echo], { settings: { limits } });
  const { events, outcome } = await world.run("More");
  expect(only(events, "agent.created")).toHaveLength(count);
  expect(outcome.result).toMatch(why);
});

test("a background child's answer comes once, as a message, and its parent does not end before it", async () => {
  const world = await createWorld({
    Lead: [
      delegate("Slow", { background: true }),
      () => {
        world.write("go", "");
        return "too early";
      },
      "done",
    ],
    Slow: [hold(), "the-answer"],
  });
  const { outcome } = await world.run("Lead");
  expect(outcome.result).toBe("done");
  expect(countIn(requestsOf(world, "Lead").at(-1), "the-answer")).toBe(1);
});

test("two waits for one child take its answer once, and `send` continues it with its conversation", async () => {
  const world = await createWorld({
    Lead: [
      delegate("Child", { background: true }),
      [bash("touch go"), agents("wait", "1.1"), agents("wait")],
      agents("send", "1.1", "Once more"),
      agents("wait"),
      agents("list"),
      echo,
    ],
    Child: [hold(), "first-answer", "second-answer"],
  });
  const { events, outcome } = await world.run("Lead");
  const last = requestsOf(world, "Lead").at(-1);
  expect([countIn(last, "first-answer"), countIn(last, "second-answer")]).toEqual([1, 1]);
  expect(userTexts(requestsOf(world, "Child").at(-1))).toEqual(["Child", "Once more"]);
  expect(outcome.result).toMatch(/^1\.1 general \(succeeded/);
  const send = only(events, "tool.started", { tool: "agents" }).find(({ args }) => args.action === "send");
  expect(only(events, "agent.continued")).toMatchObject([{ agent: "1.1", parentToolCallId: send.toolCallId }]);
});

test("a parent aborts a child, with all below it", async () => {
  const world = await createWorld({
    Lead: [
      delegate("Middle", { background: true }),
      bash("until [ -e held ]; do sleep 0.02; done"),
      agents("abort", "1.1"),
      echo,
    ],
    Middle: [delegate("Leaf")],
    Leaf: [hold()],
  });
  const { events, outcome } = await world.run("Lead");
  expect(only(events, "agent.ended").map(({ agent, status }) => `${agent} ${status}`)).toEqual([
    "1.1.1 aborted",
    "1.1 aborted",
    "1 succeeded",
  ]);
  expect(outcome.result).toMatch(/Left unfinished.*touch held/s);
});

test("a failed child's error has the cause, its files, its calls and its last words", async () => {
  const world = await createWorld({
    Lead: [delegate("Doomed"), echo],
    Doomed: [["I begin with the notes.", write("notes.txt")], httpError(400, "no such parameter")],
  });
  const { events, outcome } = await world.run("Lead");
  expect(outcome.result).toMatch(
    /Agent 1\.1 .*bad_request.*no such parameter.*write notes\.txt \(ok\).*I begin with the notes.*added notes\.txt/s,
  );
  expect(only(events, "tool.ended", { tool: "delegate" })[0].status).toBe("error");
});

test("a worker that is used again keeps nothing of the agent before", async () => {
  const world = await createWorld({
    Lead: [delegate("First"), delegate("First"), delegate("Second"), echo],
    First: [bash("cd /; export LEFT=1; (env -i sleep 300 & echo $! > $OLDPWD/pid)"), "ok"],
    Second: [
      bash('until ! grep -qs "(sleep) S" /proc/$(cat pid)/stat; do sleep 0.02; done; echo "[$LEFT]" $PWD'),
      echo,
    ],
  });
  const { outcome } = await world.run("Lead");
  expect(outcome.result).toContain(`[] ${world.cwd}`);
});

test("an answer goes back until it fits the schema and passes the check", async () => {
  const schema = { type: "object", required: ["count"], properties: { count: { type: "number" } } };
  const world = await createWorld(
    {
      Lead: [
        [
          delegate("Count", { schema }),
          delegate("Fix", { agent: "checked" }),
          delegate("Pretend", { agent: "hopeless" }),
        ],
        "done",
      ],
      Count: ["three", '{"count": "3"}', '```json\n{"count": 3}\n```'],
      Fix: ["trust me", write("fixed"), "really"],
      Pretend: () => "all is well",
    },
    {
      settings: {
        agents: {
          checked: { description: "d", prompt: "p", verify: "ls fixed" },
          hopeless: { description: "d", prompt: "p", verify: "false" },
        },
      },
    },
  );
  const { events } = await world.run("Lead");
  const [counted, fixed, pretended] = requestsOf(world, "Lead")[1].results;
  expect(JSON.parse(counted)).toEqual({ count: 3 });
  expect([fixed, pretended]).toEqual([expect.stringMatching(/^really/), expect.stringMatching(/Cause: verify/)]);
  expect(userTexts(requestsOf(world, "Count")[2]).at(-1)).toMatch(/\/count must be number/);
  expect(userTexts(requestsOf(world, "Fix")[1]).at(-1)).toMatch(/cannot access 'fixed'/);
  expect(only(events, "tool.ended", { agent: "1.3", tool: "verify", status: "error" })).toHaveLength(4);
});

test("a forked child starts from its parent's conversation", async () => {
  const world = await createWorld({
    Lead: [bash("echo learned"), delegate("Fork", { context: "fork" }), "done"],
    Fork: ["ok"],
  });
  await world.run("Lead");
  expect(requestsOf(world, "Fork")[0].messages.map(({ text }) => text.trim())).toEqual([
    "Lead",
    "",
    "learned",
    "",
    expect.stringContaining("You are a fork"),
    expect.stringMatching(/^Fork\n\nYou are a fork, and your system prompt/),
  ]);
});

test("a parent gets the report that a late answer overtook, and only once", async () => {
  const world = await createWorld({
    Lead: [delegate("Audit"), agents("send", "1.1", "More"), agents("wait"), "done"],
    Audit: [delegate("Check", { background: true }), "The leak is in pool.c.", "My report stands.", "Nothing more."],
    Check: [hold(), "Agreed."],
  });
  const run = world.start("run", "--json", "Lead");
  await run.event("model.ended", { agent: "1.1" }, 2);
  world.write("go", "");
  await run.exited;
  const [first, , second] = requestsOf(world, "Lead").flatMap(({ results }) => results);
  expect(first).toMatch(/^My report stands\.\n\n.*had answered:\nThe leak is in pool\.c\.\n\n\[agent 1\.1\]\n/);
  expect(second).toMatch(/has answered:\n\nNothing more\.$/);
});

test.each([
  ["its verify command", { agents: { general: { description: "d", prompt: "p", verify: "ls fixed" } } }],
  ["a Stop hook", { hooks: { SubagentStop: [{ hooks: [{ command: "ls fixed || exit 2" }] }] } }],
])("a parent is told that an earlier answer was refused by %s", async (_, settings) => {
  const world = await createWorld(
    { Lead: [delegate("Fix"), "done"], Fix: ["All is well.", write("fixed", ""), "Now it is."] },
    { settings },
  );
  const { events } = await world.run("Lead");
  expect(requestsOf(world, "Lead")[1].results[0]).toMatch(
    /^Now it is\.\n\n.* refused this earlier answer:\nAll is well\.\n\n\[agent 1\.1\]/,
  );
  expect(only(events, "agent.ended", { agent: "1.1" })[0].earlierAnswers).toBeUndefined();
});
