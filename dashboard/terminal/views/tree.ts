import { NEARLY_FULL } from "../../../protocol/compaction.ts";
import { type AgentSummary, isWorking, summarizeAgent } from "../../../state/agent-summary.ts";
import type { AgentState } from "../../../state/state.ts";
import { todoProgressOf } from "../../../state/todo-progress.ts";
import { jobsAtWork } from "../../jobs.ts";
import { formatCost, formatCount, oneLine, plural } from "../../text.ts";
import type { Scene } from "../scene.ts";
import { fit, fitRight, type Size, spread } from "./layout.ts";
import { countdown, doing, elapsed, LOOKS, lookOf } from "./looks.ts";
import { type Listing, labelled } from "./rows.ts";
import { accent, alarm, dim, wary } from "./style.ts";

const STATE_WIDTH = 11;
const MIN_DOING_WIDTH = 18;
const ROOMY = 96;

interface Column {
  heading: string;
  width: number;
  cell(agent: AgentState, summary: AgentSummary): string;
}

/** A narrow terminal loses them from the last. */
const FIGURES: Column[] = [
  {
    heading: "IDLE",
    width: 6,
    cell: (_, { state, quiet, idleMs }) => (isWorking(state) ? (quiet ? alarm : dim)(elapsed(idleMs)) : ""),
  },
  { heading: "CTX", width: 4, cell: contextUsed },
  { heading: "TOKENS", width: 6, cell: ({ usage }) => (usage.input ? formatCount(usage) : "") },
];
const COST: Column = { heading: "COST", width: 6, cell: ({ usage }) => (usage.input ? formatCost(usage.cost) : "") };

/** A heading, and a line for each agent that has room. */
export function drawTree(scene: Scene, listing: Listing, { width, height }: Size): string[] {
  const { rows, labelWidth } = labelled(scene, listing, height - 1, Math.floor(width * 0.3));
  const columns = scene.run.spent.cost > 0 ? [...FIGURES, COST] : [...FIGURES];
  const gap = width >= ROOMY ? 2 : 1;
  const doingWidth = () =>
    columns.reduce((left, column) => left - column.width - gap, width - labelWidth - STATE_WIDTH - 2 * gap);
  while (columns.length > 0 && doingWidth() < MIN_DOING_WIDTH) columns.pop();
  const line = (label: string, state: string, work: string, figure: (column: Column) => string) =>
    [label, fit(state, STATE_WIDTH), work, ...columns.map((column) => fitRight(figure(column), column.width))].join(
      " ".repeat(gap),
    );

  return [
    dim(line(fit("  AGENT", labelWidth), "STATE", fit("DOING", doingWidth()), ({ heading }) => heading)),
    ...rows.map(({ agent, label }) => {
      const summary = summarizeAgent(scene, agent);
      const word = lookOf(summary);
      const { sign, style } = LOOKS[word];
      const hasRoom = doingWidth() >= 2 * MIN_DOING_WIDTH;
      const remark =
        (summary.isPausing && wary(hasRoom ? "‖ then pauses" : "‖")) ||
        (hasRoom && clockOf(summary)) ||
        recoveriesOf(scene, agent, hasRoom);
      const jobs = jobsAtWork(scene, agent).length;
      const remarks = [jobs > 0 && accent(plural(jobs, "job")), remark].filter(Boolean).join(" ");
      const work = spread(withProgress(scene, agent, summary, doingWidth()), remarks, doingWidth());
      return line(label, style(`${sign} ${word}`), work, ({ cell }) => cell(agent, summary));
    }),
  ];
}

/** Where there is no room for both, the active item stands in for a model's words, but not for a call or a problem. */
function withProgress(scene: Scene, agent: AgentState, summary: AgentSummary, width: number): string {
  const work = doing(scene, agent, summary);
  const progress = todoProgressOf(summary.todos);
  if (!progress) return work;
  const count = accent(`${progress.done}/${progress.total}`);
  const brief = [count, work].filter(Boolean).join(dim(" · "));
  if (!progress.active || agent.ended) return brief;
  if (width >= (summary.state === "tool" ? 4 : 2) * MIN_DOING_WIDTH)
    return `${count} ${oneLine(progress.active, Math.floor(width * 0.4))} ${dim("·")} ${work}`;
  const isThinking = summary.state === "model" && !summary.quiet && !agent.recovery;
  return isThinking ? `${count} ${oneLine(progress.active)}` : brief;
}

function clockOf({ state, quiet, timeoutInMs, calls: [call] }: AgentSummary): string {
  if (quiet) return timeoutInMs ? wary(`times out in ${countdown(timeoutInMs)}`) : "";
  return state === "tool" && call ? dim(`for ${elapsed(call.runningMs)}`) : "";
}

/** How often it has recovered, and from what the last time. While it still does, its row begins with the cause. */
function recoveriesOf({ timeline }: Scene, { id, recoveries, recovery }: AgentState, hasRoom: boolean): string {
  const latest = timeline.get(id)?.marks.at(-1);
  return latest && !recovery ? wary(`↻${recoveries}${hasRoom ? ` ${latest.cause}` : ""}`) : "";
}

function contextUsed({ context: { tokens, window } }: AgentState): string {
  if (tokens === 0) return "";
  if (!window) return dim(tokens < 1000 ? String(tokens) : `${Math.round(tokens / 1000)}k`);
  return (tokens / window >= NEARLY_FULL ? alarm : dim)(`${Math.ceil((100 * tokens) / window)}%`);
}
