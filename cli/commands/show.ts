import type { Message, Part, Sender, Turn } from "../../protocol/conversation.ts";
import { conversationOf } from "../../state/conversation.ts";
import { UsageError } from "../../system/errors.ts";
import { print, printJson, tell } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { withRun } from "../service.ts";

const SENDERS: Record<Sender, string> = {
  task: "Task",
  person: "From you",
  parent: "From its parent",
  child: "From a child",
  brood: "From Brood",
};

export async function show(invocation: Invocation<{ json?: boolean }, [string, string]>) {
  const {
    args: [run, agent],
    options,
  } = invocation;
  await withRun(invocation, run, async (view) => {
    const events = [...view.read({ agent })];
    const conversation = conversationOf(events, { withSeq: true });
    if (agent === "" || !events.some(({ type }) => type === "agent.created")) {
      throw new UsageError(`Run ${view.id} has no agent ${agent}. To see its agents: brood status ${view.id}`);
    }
    if (options.json) return printJson([conversation]);
    for (const entry of conversation) await print(`${describeEntry(entry)}\n`);
    const rewind = events.findLast(({ type }) => type === "agent.rewound");
    if (rewind) tell(`What was rewound, last at event ${rewind.seq}, is left out. To see it: brood events ${view.id}`);
  });
}

/** A summary, and what a fork began with, has none. */
const seqOf = (entry: object | undefined) => (entry && "seq" in entry ? `  [seq ${entry.seq}]` : "");

function describeEntry(entry: Message | Turn): string {
  if (entry.role === "user") return `── ${SENDERS[entry.from]}${seqOf(entry)}\n${entry.text}`;
  const parts = entry.parts.map((part) => describePart(part, entry));
  return [`── ${entry.model}${entry.cutOff ? " (cut off)" : ""}${seqOf(entry)}`, ...parts.filter(Boolean)].join("\n");
}

function describePart(part: Part, { results }: Turn): string {
  if (part.type === "text") return part.text;
  if (part.type === "reasoning") return part.text && `(thinking) ${part.text}`;
  const result = results[part.id];
  const text = result ? `${result.isError ? "error: " : ""}${result.text.trimEnd()}` : "(no result yet)";
  return `→ ${part.name} ${JSON.stringify(part.args)}${seqOf(result)}\n${text.replace(/^/gm, "  │ ")}`;
}
