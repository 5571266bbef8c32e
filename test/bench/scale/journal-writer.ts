import { newSpanId, traceIdFor } from "../../../orchestrator/engine/trace-ids.ts";
import { createRunFolder } from "../../../orchestrator/store/folders.ts";
import { RunWriter } from "../../../orchestrator/store/run-writer.ts";

const MODEL = "scripted/model";
const USAGE = { input: 20_000, output: 200, cachedInput: 0, cacheWrite: 0, cost: 0.01 };
const CODE = '\tconst total = lines.reduce((sum, line) => sum + price(line, "net"), 0);\n';
/** In turn. Most results are short and a few are whole files: 4 kB on average. */
const RESULTS = [200, 1000, 300, 6000, 500, 2000, 200, 22_000].map((length) => "".padEnd(length, CODE));

/** Writes what a supervisor would for a lead and its children, without the hours that their work would take. */
export class JournalWriter {
  /** How many spans it has opened. */
  spans = 0;
  #calls = 0;

  constructor({ store, cwd }, flags = {}) {
    this.writer = RunWriter.create(createRunFolder(store, cwd));
    const plan = { kind: "task", task: "Review every module" };
    const origin = { traceId: traceIdFor(undefined), pid: process.pid, project: cwd, cwd, plan };
    this.#open({ type: "run.started", ...origin, flags, budget: { tokens: null, cost: null } });
    this.lead = this.#begin({ agent: "1", name: "lead", task: plan.task, parent: null, parentToolCallId: null });
  }

  /** The lead's reply with a call for each task. Returns the children. */
  delegate(tasks) {
    const { lead } = this;
    this.ask(lead);
    return this.#reply(lead, "delegate", ...tasks.map((task) => ({ task }))).map(({ toolCallId, args }) => {
      const agent = `1.${lead.children.length + 1}`;
      return this.#begin({ agent, name: "general", task: args.task, parent: "1", parentToolCallId: toolCallId });
    });
  }

  ask({ id, attempt }) {
    this.#open({ type: "model.started", agent: id, parentSpan: attempt.span, model: MODEL, purpose: "reply" });
  }

  /** Ends an open request with a call, and that call with its result. */
  read(agent, result = RESULTS[(this.#calls + 1) % RESULTS.length]) {
    const [call] = this.#reply(agent, "read", { path: `src/module-${this.#calls}.ts` });
    this.#endCall(call, { result });
  }

  answer(child) {
    const { id: agent, parentSpan } = child;
    const result = RESULTS[1];
    this.ask(child);
    this.#reply(child);
    this.writer.record({ type: "agent.ending", agent, status: "succeeded" });
    this.writer.record({ type: "attempt.ended", agent, span: child.attempt.span, status: "ok" });
    this.writer.record({ type: "agent.ended", agent, status: "succeeded", result });
    this.#endCall(this.lead.tools.get(parentSpan), { result, takes: [child.ended.seq] });
  }

  /** The lead answers, and the run ends. */
  finish() {
    const { writer, lead } = this;
    this.ask(lead);
    this.#reply(lead);
    writer.record({ type: "attempt.ended", agent: "1", span: lead.attempt.span, status: "ok" });
    writer.record({ type: "agent.ended", agent: "1", status: "succeeded" });
    writer.record({
      type: "run.ended",
      span: writer.state.started.span,
      status: "succeeded",
      usage: writer.state.usage,
    });
    return writer.close();
  }

  #begin(created) {
    this.writer.record({ type: "agent.created", ...created });
    const { agents, started } = this.writer.state;
    const agent = agents.get(created.agent);
    this.#open({ type: "attempt.started", agent: agent.id, parentSpan: agent.parentSpan ?? started.span, pid: 0 });
    return agent;
  }

  #reply({ id: agent, modelRequest, attempt, parentToolCallId }, tool, ...argumentsOfEach) {
    const calls = argumentsOfEach.map((args) => ({ type: "call", id: `call_${++this.#calls}`, name: tool, args }));
    const reply = { model: MODEL, parts: [{ type: "text", text: "I will look at this next. ".repeat(8) }, ...calls] };
    const { span } = modelRequest;
    this.writer.record({ type: "model.ended", agent, span, status: "ok", model: MODEL, usage: USAGE, reply });
    const started = { type: "tool.started", agent, parentSpan: attempt.span, parentToolCallId, tool, replaySafe: true };
    return calls.map(({ id, args }) => this.#open({ ...started, toolCallId: id, args }));
  }

  #endCall({ agent, span, toolCallId, parentToolCallId, tool }, outcome) {
    this.writer.record({
      type: "tool.ended",
      agent,
      span,
      toolCallId,
      parentToolCallId,
      tool,
      status: "ok",
      ...outcome,
    });
  }

  #open(draft) {
    const opened = { ...draft, span: newSpanId() };
    this.writer.record(opened);
    this.spans++;
    return opened;
  }
}
