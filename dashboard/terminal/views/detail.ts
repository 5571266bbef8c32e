import { summarizeAgent } from "../../../state/agent-summary.ts";
import { summarizeCache } from "../../../state/cache.ts";
import type { AgentState } from "../../../state/state.ts";
import type { TranscriptEntry } from "../../../state/transcript.ts";
import { typedPartOf } from "../../../state/typed-part.ts";
import { briefCache } from "../../cache.ts";
import { formatTokens, nameOf, oneLine } from "../../text.ts";
import type { Scene, Ui } from "../scene.ts";
import { drawCall } from "./call.ts";
import { drawEntry, drawMessage, SENDERS } from "./entry.ts";
import { drawOpenJobs } from "./jobs.ts";
import { box, inside, type Size } from "./layout.ts";
import { countdown, doing, elapsed, LOOKS, lookOf } from "./looks.ts";
import { drawMarkdownEnd } from "./markdown.ts";
import { type Block, visibleLines } from "./scroll.ts";
import { accent, bold, dim, wary } from "./style.ts";
import { drawTodos } from "./todos.ts";

const BRIEF = { letter: 3, stream: 60 };

const drawn = new WeakMap<TranscriptEntry, { as: string; lines: string[] }>();

export function drawDetail(scene: Scene, ui: Ui, agent: AgentState, size: Size): string[] {
  const { width, height } = inside(size);
  const { tokens, window } = agent.context;
  const context = tokens > 0 ? `context ${formatTokens(tokens)}${window ? `/${formatTokens(window)}` : ""}` : "";
  const cache = summarizeCache(agent);
  const facts = [agent.model, context, cache && briefCache(cache), agent.worktree?.branch].filter(Boolean).join(" · ");
  return box(visibleLines(blocksOf(scene, ui, agent, width), ui.anchor, height), size, {
    title: `${bold(agent.id)} ${nameOf(scene.run, agent, "full")} ${dim(`· ${oneLine(typedPartOf(agent.task), Math.max(20, width >> 1))}`)}`,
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
    const lines = kept?.as === as ? kept.lines : drawEntry(agent, entry, width, expanded);
    drawn.set(entry, { as, lines });
    return lines;
  };
  const block = (seq: number, draw: () => string[]): Block => {
    let lines: string[] | undefined;
    return { seq, lines: () => (lines ??= draw()) };
  };
  // A transcript may have been read further than the state, with which its entries are drawn.
  const entries = scene.transcriptOf(agent).filter(({ seq }) => seq <= scene.run.seq);
  // A reply and its calls form one paragraph.
  const joins = (entry: TranscriptEntry, before?: TranscriptEntry) =>
    !before || (entry.kind === "call" && before.kind !== "event");
  return [
    ...entries.map((entry, index) =>
      block(entry.seq, () => (joins(entry, entries[index - 1]) ? linesOf(entry) : ["", ...linesOf(entry)])),
    ),
    block(scene.run.seq + 1, () => drawPresent(scene, agent, width, expanded)),
  ];
}

function drawPresent(scene: Scene, agent: AgentState, width: number, expanded: boolean): string[] {
  const lasting = [drawTodos(agent, width, expanded), drawOpenJobs(scene, agent, width, expanded)];
  const paragraphs = agent.ended ? lasting : [...lasting, ...drawActivity(scene, agent, width)];
  return paragraphs.flatMap((lines) => (lines.length > 0 ? ["", ...lines] : []));
}

function drawActivity(scene: Scene, agent: AgentState, width: number): string[][] {
  const stream = drawMarkdownEnd(scene.liveOutput.tails[agent.modelRequest?.span ?? ""] ?? "", width, BRIEF.stream);
  // A job's end is in the transcript already.
  const letters = agent.inbox.flatMap((letter) =>
    "text" in letter && letter.topic !== "job"
      ? [drawMessage(`${SENDERS[letter.from]} (not delivered yet)`, letter.text, width, BRIEF.letter)]
      : [],
  );
  const status = drawStatus(scene, agent, stream.length > 0);
  return [stream, ...letters, status ? [status] : []];
}

/** Nothing when the lines above already show what it does. */
function drawStatus(scene: Scene, agent: AgentState, isStreaming: boolean): string | undefined {
  const summary = summarizeAgent(scene, agent);
  const state = lookOf(summary);
  const { sign, style } = LOOKS[state];
  if (summary.isPausing && state !== "quiet") return wary(`${LOOKS.paused.sign} pauses before its next model request`);
  if (state === "tool" || (state === "model" && isStreaming)) return undefined;
  if (state === "blocked" || state === "queued" || state === "suspended") return style(`${sign} ${state}`);
  if (state !== "quiet") return `${style(`${sign} ${state}`)} ${doing(scene, agent, summary)}`;
  const silence = `${summary.state === "model" ? "nothing from the model" : "no output"} for ${elapsed(summary.idleMs)}`;
  return style(`${sign} ${silence}${summary.timeoutInMs ? `; times out in ${countdown(summary.timeoutInMs)}` : ""}`);
}
