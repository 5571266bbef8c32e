import { setImmediate } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { Feed } from "../../dashboard/terminal/feed.ts";
import { situationOf } from "../../dashboard/terminal/input/context.ts";
import { press } from "../../dashboard/terminal/input/press.ts";
import { initialUi } from "../../dashboard/terminal/scene.ts";
import { drawFrame } from "../../dashboard/terminal/views/frame.ts";

export const START = Date.parse("2026-01-01T00:00:00Z");
const USAGE = { input: 12_000, cachedInput: 0, cacheWrite: 0, output: 300, cost: 0.03 };

/** A made-up journal on a clock of its own, and a view of it, for moments that a real run passes too quickly. */
export function story({ plan = { kind: "task", task: "Fix the failing test" }, budget = {} } = {}) {
  const events = [];
  const spans = new Map();
  const told = {
    events,
    now: START,
    liveOutput: { agents: {}, tails: {} },
    add(type, fields = {}) {
      events.push({ seq: events.length + 1, time: new Date(told.now).toISOString(), run: "r1", type, ...fields });
      return events.at(-1);
    },
    wait: (seconds) => (told.now += seconds * 1000),
    start: (fields = {}) =>
      told.add("run.started", { flags: {}, budget: { tokens: null, cost: null, ...budget }, ...fields }),
    agent(agent, name = "general", task = `Task of ${name}`, fields = {}) {
      const parent = agent.includes(".") ? agent.replace(/\.\d+$/, "") : null;
      told.add("agent.created", { agent, name, task, parent, parentToolCallId: null, ...fields });
      told.add("attempt.started", { agent, span: `attempt ${agent}` });
    },
    ask(agent, fields = {}) {
      spans.set(agent, `span ${events.length}`);
      const defaults = { model: "local/qwen", purpose: "reply", contextWindow: 100_000, timeoutMs: 120_000 };
      return told.add("model.started", { agent, span: spans.get(agent), ...defaults, ...fields }).span;
    },
    reply(agent, ...parts) {
      if (!spans.has(agent)) told.ask(agent);
      const reply = { parts: parts.map((part) => (typeof part === "string" ? { type: "text", text: part } : part)) };
      told.add("model.ended", {
        agent,
        span: spans.get(agent),
        model: "local/qwen",
        status: "ok",
        usage: USAGE,
        reply,
      });
      spans.delete(agent);
    },
    fail(agent, cause, delayMs) {
      const failure = { cause, message: "The server said no" };
      told.add("model.ended", { agent, span: spans.get(agent), model: "local/qwen", status: "error", failure });
      told.add("recovery", { agent, ...failure, action: "retry", delayMs });
      spans.delete(agent);
    },
    /** A reply that makes one call, which starts. */
    call(agent, tool, args) {
      const toolCallId = `call ${events.length}`;
      told.reply(agent, { type: "call", id: toolCallId, name: tool, args });
      const { span } = told.add("tool.started", {
        agent,
        span: toolCallId,
        toolCallId,
        tool,
        args,
        timeoutMs: 600_000,
      });
      const end = (result, status = "ok") => told.add("tool.ended", { agent, span, toolCallId, tool, status, result });
      return { span, end };
    },
    end: (agent, status = "succeeded", fields = {}) => told.add("agent.ended", { agent, status, ...fields }),
  };
  told.start({ plan });
  return told;
}

/** The dashboard on a story, without a terminal. What its keys set off is listed in `effects`. */
export function dashboardOf(
  told,
  { width = 100, height = 30, mode = "watch", supervised = true, conversation = {} } = {},
) {
  const feed = new Feed();
  const ui = initialUi(mode);
  const view = {
    isSupervised: () => supervised,
    read: ({ after = 0, agent } = {}) => told.events.slice(after).filter((event) => !agent || event.agent === agent),
    follow: () => ({ [Symbol.asyncIterator]: () => ({ next: () => new Promise(() => {}) }) }),
  };
  const situation = () => {
    void feed.follow(view, new AbortController().signal);
    return situationOf({ ...feed.scene(told.now), liveOutput: told.liveOutput }, ui);
  };
  const record =
    (name) =>
    (what, ...rest) => {
      dashboard.effects.push(what ?? name);
      dashboard.refuse = rest.at(-1);
    };
  const effects = Object.fromEntries(["command", "interrupt", "quit"].map((name) => [name, record(name)]));
  effects.redraw = () => {};
  effects.report = async (work, undo) => {
    try {
      const notice = await work;
      if (typeof notice === "string") ui.notice = notice;
    } catch (error) {
      ui.error = error.message;
      undo?.();
    }
  };
  const note = (effect) => Promise.resolve(void dashboard.effects.push(effect));
  effects.conversation = {
    view: { command: note },
    say: note,
    answer: (request, text) => note({ action: "answer", request, text }),
    interruptLead: () => note("interruptLead"),
    callables: async () => [],
    rewindPoints: async () => [],
    ...conversation,
  };
  for (const name of ["diff", "merge", "undo"]) {
    effects[name] = (request) =>
      new Promise((resolve, reject) => dashboard.asked.push({ name, request, resolve, reject }));
  }
  const send = (key) => press({ ...situation(), effects, detail: dashboard.frame().detail }, key);
  const dashboard = {
    effects: [],
    /** Each diff, merge and undo that it has asked for. */
    asked: [],
    /** Answers one of those, or refuses it with an error, and lets the dashboard take that in. */
    answer(reply, { resolve, reject } = dashboard.asked.at(-1)) {
      (reply instanceof Error ? reject : resolve)(reply);
      return setImmediate();
    },
    /** Acts as if the latest command had been refused. */
    refuse: undefined,
    frame: (size = { width, height }) => drawFrame(situation(), size),
    screen: () => stripVTControlCharacters(dashboard.frame().lines.join("\n")),
    /** The first line that shows this agent in the tree or the timeline. */
    row: (id) =>
      dashboard
        .screen()
        .split("\n")
        .find((line) => new RegExp(`^│[ ❯│├└]+${id} `).test(line)),
    selected: () => /❯[ │├└]+([\d.]+) /.exec(dashboard.screen())?.[1],
    press: (...names) => names.map((name) => send({ name, text: name.length === 1 ? name : undefined })),
    type: (text) => dashboard.press(...text),
    send,
  };
  return dashboard;
}

/** A run with an agent in each state. */
export function busyStory() {
  const told = story({ budget: { cost: 2 } });
  told.agent("1", "lead", "Fix the failing test");
  told.ask("1");
  told.wait(4);
  told.call("1", "delegate", { task: "Look" });
  for (const [index, name] of ["scout", "fixer", "tester", "writer", "reviewer", "porter"].entries()) {
    told.agent(`1.${index + 1}`, name);
    told.ask(`1.${index + 1}`);
  }
  told.wait(5);
  told.call("1.1", "grep", { pattern: "round", path: "src" }).end("src/money.js:3: Math.round(x)");
  told.reply("1.1", "Rounding is in src/money.js");
  told.end("1.1", "succeeded", { result: "Rounding is in src/money.js" });
  const edits = [
    { oldText: "const rate = 0.2;\nreturn net * rate;", newText: "const rate = 0.2;\nreturn round(net * rate);" },
  ];
  told.call("1.2", "edit", { path: "src/tax.js", edits }).end("Edited src/tax.js");
  told.call("1.2", "delegate", { task: "Check" });
  told.agent("1.2.1", "checker", "日本語のテストを確認する");
  told.call("1.3", "bash", { command: "./hangs.sh" });
  told.end("1.6", "failed", { cause: "loop", message: "The same call ten times" });
  told.wait(40);
  told.fail("1.4", "rate_limit", 12_000);
  const tests = told.call("1.2.1", "bash", { command: "npm test" });
  told.wait(3);
  told.liveOutput = {
    agents: { 1.5: { at: told.now, line: "The change looks right" }, "1.2.1": { at: told.now, line: "ok 2" } },
    tails: { [tests.span]: "ok 1 - rounds up\nok 2 - 消費税\n" },
  };
  return told;
}
