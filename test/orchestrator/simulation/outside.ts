import { setImmediate as tick } from "node:timers/promises";
import { Type } from "typebox";
import { textOf } from "../../../protocol/conversation.ts";

export const COSTLY_TOKENS = 1_000_000;

/** All that a simulated run can touch, and what it did there. The model and the tools below act on the current one. */
export const outside = {
  /** By agent. */
  programs: new Map(),
  /** What the next requests will meet. */
  modelFaults: [],
  /** Every reply by its text: which one it followed, and what the agent had been told since that one. */
  replies: new Map(),
  /** Each has the `seq` up to which the journal was on disk when it happened. */
  effects: [],
  storedSeq: () => 0,
};

export const builtInTools = [
  {
    name: "effect",
    description: "Changes the world",
    parameters: Type.Object({ name: Type.String() }),
    async execute({ name }) {
      outside.effects.push({ name, seq: outside.storedSeq() });
      await tick();
      return { text: `did ${name}` };
    },
  },
  {
    name: "look",
    description: "Changes nothing",
    parameters: Type.Object({}),
    replaySafe: true,
    execute: () => tick({ text: "looked" }),
  },
];

/** It finds its place from the conversation alone, so a reply that Brood has lost is given, and acted on, again. */
export async function askModel({ model, conversation, tools, signal }) {
  await tick();
  if (signal.aborted) return { failure: { cause: "user", message: "Given up" } };
  const fault = outside.modelFaults.shift();
  if (fault && fault !== "costly") return { failure: { cause: fault, message: "Simulated" } };
  const tokens = { input: 1, cachedInput: 0, cacheWrite: 0, output: 1 };
  if (fault) tokens.cachedInput = tokens.input = COSTLY_TOKENS;
  const replyOf = (text, calls = []) => ({
    tokens,
    reply: { model: model.name, parts: [{ type: "text", text }, ...calls] },
  });
  if (tools.length === 0) return replyOf("A summary");

  const agent = conversation[0].text;
  const latest = conversation.findLastIndex(({ role }) => role === "assistant");
  const previous = conversation[latest] && textOf(conversation[latest]);
  const turn = previous ? outside.replies.get(previous).turn + 1 : 0;
  const told = [...Object.values(conversation[latest]?.results ?? {}), ...conversation.slice(latest + 1)];
  const text = `<reply ${outside.replies.size}>`;
  outside.replies.set(text, { turn, previous, told: told.map(({ text }) => text) });
  return replyOf(text, callsFor(agent, turn));
}

function callsFor(agent, turn) {
  const program = outside.programs.get(agent);
  const earlier = program.slice(0, turn).flatMap((calls) => calls.filter(({ kind }) => kind === "delegate")).length;
  let children = earlier;
  return (program[turn] ?? []).map(({ kind, child, background, program }, index) => {
    const name = `<${kind} ${agent} ${turn} ${index}>`;
    const call = (name, args) => ({ type: "call", id: "", name, args });
    if (kind === "delegate") {
      const task = `${agent}.${++children}`;
      outside.programs.set(task, program);
      return call("delegate", { task, background });
    }
    if (kind === "ask") return call("ask", { question: name, to: "parent" });
    if (kind === "look") return call("look", {});
    if (kind === "effect" || earlier === 0) return call("effect", { name });
    const target = child === undefined ? undefined : `${agent}.${1 + (child % earlier)}`;
    return call("agents", { action: kind, agent: target, message: name });
  });
}
