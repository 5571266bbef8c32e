import { EventEmitter, once } from "node:events";

export const TRACE_ID = "5b8efff798038103d269b633813fc60c";
export const USAGE = { input: 1200, cachedInput: 800, cacheWrite: 100, output: 60, cost: 0.01 };

/**
 * A made-up journal, one event every 100 ms, for readers of runs that are rare or huge.
 * Each method that opens a span returns the function that ends it.
 */
export function createStory() {
  const events = [];
  const changes = new EventEmitter();
  const attempts = new Map();
  const callSpans = new Map();
  let [now, isSupervised, root] = [Date.parse("2026-03-01T12:00:00Z"), false, ""];

  function add(type, fields = {}) {
    now += 100;
    events.push({ seq: events.length + 1, time: new Date(now).toISOString(), run: "r1", type, ...fields });
    changes.emit("change");
  }

  function open(kind, both, start, end) {
    const span = (events.length + 1).toString(16).padStart(16, "0");
    add(`${kind}.started`, { span, ...both, ...start });
    return Object.assign((fields = {}) => add(`${kind}.ended`, { span, ...both, ...end, ...fields }), { span });
  }

  const story = {
    events,
    add,
    wait(ms) {
      now += ms;
    },
    /** The supervisor dies. */
    die() {
      isSupervised = false;
      changes.emit("change");
    },
    run({ task = "Fix the tests", ...fields } = {}) {
      isSupervised = true;
      const plan = events.length === 0 ? { kind: "task", task } : undefined;
      const start = { traceId: TRACE_ID, pid: 1, project: "/project", cwd: "/project", plan, flags: {}, budget: {} };
      const end = open("run", {}, { ...start, ...fields }, { status: "succeeded", usage: USAGE });
      root = end.span;
      return (fields = {}) => {
        end(fields);
        if (root === end.span) story.die();
      };
    },
    create(agent, task, fields = {}) {
      const parent = agent.split(".").slice(0, -1).join(".") || null;
      add("agent.created", {
        agent,
        name: parent ? "general" : "lead",
        task,
        parent,
        parentToolCallId: null,
        ...fields,
      });
    },
    attempt(agent, callId = undefined) {
      const end = open("attempt", { agent }, { parentSpan: callSpans.get(callId) ?? root, pid: 2 }, { status: "ok" });
      attempts.set(agent, end.span);
      return end;
    },
    request(agent, { model = "anthropic/sonnet", purpose = "reply", ...fields } = {}) {
      return open("model", { agent, model }, { parentSpan: attempts.get(agent), purpose, ...fields }, { status: "ok" });
    },
    /** A whole request. A part is a text or a part of a reply. */
    reply(agent, ...parts) {
      const all = parts.map((part) => (typeof part === "string" ? { type: "text", text: part } : part));
      story.request(agent)({ usage: USAGE, finishReason: "stop", reply: { model: "anthropic/sonnet", parts: all } });
    },
    call(agent, tool, args, toolCallId = `call-${events.length}`) {
      const both = { agent, tool, toolCallId, parentToolCallId: null };
      const end = open("tool", both, { parentSpan: attempts.get(agent), args }, { status: "ok", result: "" });
      callSpans.set(toolCallId, end.span);
      return end;
    },
    /** A child that does `work` under a call of its parent, and succeeds. */
    delegate(agent, task, work = () => story.reply(agent, "Done")) {
      const callId = `for-${agent}`;
      const endCall = story.call(agent.slice(0, agent.lastIndexOf(".")), "delegate", { task }, callId);
      story.create(agent, task, { parentToolCallId: callId });
      const endAttempt = story.attempt(agent, callId);
      work();
      endAttempt();
      add("agent.ended", { agent, status: "succeeded" });
      endCall();
    },
    /** A whole run, whose lead does `work`. */
    tell(work, { task = "Fix the tests", result = "Fixed", ...fields } = {}) {
      const endRun = story.run({ task, ...fields });
      story.create("1", task);
      const endAttempt = story.attempt("1");
      work(story);
      endAttempt();
      add("agent.ended", { agent: "1", status: "succeeded", result });
      endRun({ result });
      return story;
    },
    view: {
      id: "r1",
      isSupervised: () => isSupervised,
      liveOutput: async () => ({ agents: {}, tails: {} }),
      read: ({ after = 0, agent = undefined } = {}) =>
        events.slice(after).filter((event) => !agent || event.agent === agent),
      async *follow({ after = 0, signal = undefined } = {}) {
        while (!signal?.aborted && (isSupervised || after < events.length)) {
          const fresh = events.slice(after);
          after += fresh.length;
          if (fresh.length > 0) yield fresh;
          else await once(changes, "change", { signal }).catch(() => {});
        }
      },
    },
  };
  return story;
}
