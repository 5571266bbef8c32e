import type { Sender } from "../../../protocol/conversation.ts";
import { isAskedCompaction } from "../../../state/recoveries.ts";
import type { AgentState } from "../../../state/state.ts";
import type { Notable, TranscriptEntry } from "../../../state/transcript.ts";
import { describeSteering } from "../../steering.ts";
import { describeRecovery, plural } from "../../text.ts";
import { drawCall } from "./call.ts";
import { excerpt, indent, WHOLE } from "./excerpt.ts";
import { drawJobEnd } from "./jobs.ts";
import { LOOKS } from "./looks.ts";
import { drawMarkdown } from "./markdown.ts";
import { accent, alarm, aside, dim, type Style, wary } from "./style.ts";

const BRIEF = { message: 8, reasoning: 3, remark: 3 };
export const SENDERS: Record<Sender, string> = {
  task: "task",
  person: "you",
  parent: "from its parent",
  child: "from a child",
  brood: "from Brood",
};
const SIGNS = { "agent.interrupted": "⊘", paused: "‖", unpaused: "▸", "agent.configured": "⇄", "agent.rewound": "↶" };
const ATTACHMENT = /^<file path="([^\n]*)">\n((?:(?!\n<file path=")[\s\S])*?)\n<\/file>$/gm;

/** One block of a transcript. */
export function drawEntry(agent: AgentState, entry: TranscriptEntry, width: number, expanded: boolean): string[] {
  switch (entry.kind) {
    case "gap":
      return [dim("… `brood show` has the earlier steps")];
    case "call":
      return drawCall(entry, { width, expanded });
    case "reply":
      return entry.parts.flatMap(({ type, text }) =>
        type === "text" ? drawMarkdown(text, width) : excerpt(text, width, expanded ? WHOLE : BRIEF.reasoning, aside),
      );
    case "event":
      return drawEvent(agent, entry.event, width, expanded);
  }
}

/** Unless it is shown `WHOLE`, a file that was attached takes one line. */
export function drawMessage(sender: string, text: string, width: number, most: number): string[] {
  const asLine = (_: string, path: string, content: string) =>
    `[attached: ${path.slice(path.lastIndexOf("/") + 1)}, ${plural(content.split("\n").length, "line")}]`;
  const shown = most === WHOLE ? text : text.replace(ATTACHMENT, asLine).replace(/\n\n(?=\[attached: )/g, "\n");
  return indent(accent("▌ "), [accent(sender), ...excerpt(shown, width - 2, most)]);
}

function drawEvent(agent: AgentState, event: Notable, width: number, expanded: boolean): string[] {
  const most = (part: keyof typeof BRIEF) => (expanded ? WHOLE : BRIEF[part]);
  const remark = (style: Style, heading: string, text = "") => [
    style(heading),
    ...indent("  ", excerpt(text, width - 2, most("remark"), dim)),
  ];
  switch (event.type) {
    case "agent.created":
      return drawMessage(SENDERS.task, event.task, width, most("message"));
    case "message.delivered":
      return drawMessage(SENDERS[event.from], event.text, width, most("message"));
    case "recovery":
      if (isAskedCompaction(event)) return remark(dim, "≡ asked to compact", event.instructions);
      return remark(wary, `↻ ${describeRecovery(event)}`, event.message);
    case "warning":
      return remark(alarm, "! warning", event.message);
    case "agent.compacted":
      return remark(wary, "≡ compacted", event.summary);
    case "agent.ended": {
      const { sign, style } = LOOKS[event.status];
      return remark(style, `${sign} ${event.status}${event.cause ? `: ${event.cause}` : ""}`, event.message);
    }
    case "job.ended": {
      const job = agent.jobs.get(event.job);
      return job ? drawJobEnd(job, event, width, expanded) : [];
    }
    default:
      return remark(wary, `${SIGNS[event.type]} ${describeSteering(event)}`);
  }
}
