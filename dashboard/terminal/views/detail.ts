import type { Sender } from "../../../protocol/conversation.ts";
import { summarizeAgent } from "../../../state/agent-summary.ts";
import type { AgentState } from "../../../state/state.ts";
import type { Notable, TranscriptEntry } from "../../../state/transcript.ts";
import { describeRecovery, formatTokens, oneLine } from "../../text.ts";
import type { Scene, Ui } from "../scene.ts";
import { drawCall } from "./call.ts";
import { excerpt, indent, WHOLE } from "./excerpt.ts";
import { box, inside, type Size } from "./layout.ts";
import { countdown, doing, elapsed, LOOKS, lookOf } from "./looks.ts";
import { type Block, visibleLines } from "./scroll.ts";
import { accent, alarm, aside, bold, dim, plain, type Style, wary } from "./style.ts";

const BRIEF = { message: 8, reasoning: 3, remark: 3, stream: 60 };
const SENDERS: Record<Sender, string> = {
  task: "task",
  person: "you",
  parent: "from its parent",
  child: "from a child",
  brood: "from Brood",
};

const drawn = new WeakMap<TranscriptEntry, { as: string; lines: string[] }>();

export function drawDetail(scene: Scene, ui: Ui, agent: AgentState, size: Size): string[] {
  const { width, height } = inside(size);
  const { tokens, window } = agent.context;
  const context = tokens > 0 ? `context ${formatTokens(tokens)}${window ? `/${formatTokens(window)}` : ""}` : "";
  const facts = [agent.model, context, agent.worktree?.branch].filter(Boolean).join(" · ");
  return box(visibleLines(blocksOf(scene, ui, agent, width), ui.anchor, height), size, {
    title: `${bold(agent.id)} ${oneLine(agent.name, 40)} ${dim(`· ${oneLine(agent.task, Math.max(20, width >> 1))}`)}`,
    foot: ui.anchor ? wary("↓ more below") : dim(oneLine(facts)),
    style: ui.page === "detail" ? accent : dim,
  });
}

/** The agent's transcript, and below it what it is doing now. */
export function blocksOf(scene: Scene, { expanded }: Ui, agent: AgentState, width: number): Block[] {
  const linesOf = (entry: TranscriptEntry) => {
    if (entry.kind === "call" && !entry.end) {
      const live = { now: scene.now, output: scene.liveOutput.tails[entry.start.span] ?? "" };
      return drawCall(entry, { width, expanded, live });
    }
    const as = `${width} ${expanded}`;
    const kept = drawn.get(entry);
    const lines = kept?.as === as ? kept.lines : drawEntry(entry, width, expanded);
    drawn.set(entry, { as, lines });
    return lines;
  };
  const block = (seq: number, draw: () => string[]): Block => {
    let lines: string[] | undefined;
    return { seq, lines: () => (lines ??= draw()) };
  };
  const entries = scene.transcriptOf(agent);
  // A reply and its calls form one paragraph.
  const joins = (entry: TranscriptEntry, before?: TranscriptEntry) =>
    !before || (entry.kind === "call" && before.kind !== "event");
  return [
    ...entries.map((entry, index) =>
      block(entry.seq, () => (joins(entry, entries[index - 1]) ? linesOf(entry) : ["", ...linesOf(entry)])),
    ),
    block(scene.run.seq + 1, () => drawPresent(scene, agent, width)),
  ];
}

function drawEntry(entry: TranscriptEntry, width: number, expanded: boolean): string[] {
  switch (entry.kind) {
    case "gap":
      return [dim("… `brood show` has the earlier steps")];
    case "call":
      return drawCall(entry, { width, expanded });
    case "reply":
      return entry.parts.flatMap(({ type, text }) =>
        type === "text" ? excerpt(text, width, WHOLE) : excerpt(text, width, expanded ? WHOLE : BRIEF.reasoning, aside),
      );
    case "event":
      return drawEvent(entry.event, width, expanded);
  }
}

function drawEvent(event: Notable, width: number, expanded: boolean): string[] {
  const most = (part: keyof typeof BRIEF) => (expanded ? WHOLE : BRIEF[part]);
  const remark = (style: Style, heading: string, text = "") => [
    style(heading),
    ...indent("  ", excerpt(text, width - 2, most("remark"), dim)),
  ];
  switch (event.type) {
    case "agent.created":
      return quote(SENDERS.task, excerpt(event.task, width - 2, most("message")));
    case "message.delivered":
      return quote(SENDERS[event.from], excerpt(event.text, width - 2, most("message")));
    case "recovery":
      return remark(wary, `↻ ${describeRecovery(event)}`, event.message);
    case "warning":
      return remark(alarm, "! warning", event.message);
    case "agent.compacted":
      return remark(wary, "≡ compacted", event.summary);
    case "agent.ended": {
      const { sign, style } = LOOKS[event.status];
      return remark(style, `${sign} ${event.status}${event.cause ? `: ${event.cause}` : ""}`, event.message);
    }
  }
}

function drawPresent(scene: Scene, agent: AgentState, width: number): string[] {
  if (agent.ended) return [];
  const stream = excerpt(
    scene.liveOutput.tails[agent.modelRequest?.span ?? ""] ?? "",
    width,
    BRIEF.stream,
    plain,
    true,
  );
  const letters = agent.inbox
    .filter((letter) => "text" in letter)
    .map(({ from, text }) => quote(`${SENDERS[from]} (not delivered yet)`, excerpt(text, width - 2, BRIEF.remark)));
  const status = drawStatus(scene, agent, stream.length > 0);
  return [stream, ...letters, status ? [status] : []].flatMap((lines) => (lines.length > 0 ? ["", ...lines] : []));
}

/** Nothing when the lines above already show what it does. */
function drawStatus(scene: Scene, agent: AgentState, isStreaming: boolean): string | undefined {
  const summary = summarizeAgent(scene, agent);
  const state = lookOf(summary);
  const { sign, style } = LOOKS[state];
  if (state === "tool" || (state === "model" && isStreaming)) return undefined;
  if (state === "blocked" || state === "queued" || state === "suspended") return style(`${sign} ${state}`);
  if (state !== "quiet") return `${style(`${sign} ${state}`)} ${doing(scene, agent, summary)}`;
  const silence = `${summary.state === "model" ? "nothing from the model" : "no output"} for ${elapsed(summary.idleMs)}`;
  return style(`${sign} ${silence}${summary.timeoutInMs ? `; times out in ${countdown(summary.timeoutInMs)}` : ""}`);
}

const quote = (sender: string, lines: string[]) => indent(accent("▌ "), [accent(sender), ...lines]);
