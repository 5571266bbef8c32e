import stringWidth from "string-width";
import type { TranscriptEntry } from "../../../state/transcript.ts";
import { diffOf, type Edit, isEdit } from "../../edits.ts";
import { describeCall, formatDuration, oneLine, plural } from "../../text.ts";
import { excerpt, indent, WHOLE } from "./excerpt.ts";
import { spread } from "./layout.ts";
import { elapsed } from "./looks.ts";
import { accent, bad, bold, dim, good, plain, type Style, wary } from "./style.ts";

type CallEntry = Extract<TranscriptEntry, { kind: "call" }>;

const BRIEF = { arguments: 4, diff: 16, result: 4, output: 10 };
/** What matters in their output is its end. */
const COMMANDS = ["bash", "jobs", "verify", "setup"];
const BAR = dim("  │ ");
const CONTEXT_LINES = 2;
const ENDS = { ok: good("✓"), error: bad("✗"), interrupted: wary("⊘") };

interface CallView {
  width: number;
  expanded: boolean;
  /** Only for a call that still runs. */
  live?: { now: number; output: string };
}

/** A call: its heading, the arguments that the heading had no room for, and its output so far or its result. */
export function drawCall({ start, end }: CallEntry, { width, expanded, live }: CallView): string[] {
  const most = (part: keyof typeof BRIEF) => (expanded ? WHOLE : BRIEF[part]);
  const tool = oneLine(start.tool);
  const subject = describeCall(start.tool, start.args).slice(tool.length);
  const took = (end ? Date.parse(end.time) : (live?.now ?? 0)) - Date.parse(start.time);
  // Its success says only that the job has started.
  const hasStartedJob = start.tool === "bash" && start.args.background === true && end?.status === "ok";
  const sign = hasStartedJob ? accent("&") : end ? ENDS[end.status] : accent("▸");
  const heading = spread(`${sign} ${bold(tool)}${subject}`, dim(end ? formatDuration(took) : elapsed(took)), width);

  // The list itself is below the transcript.
  if (start.tool === "todo" && end?.status !== "error" && !expanded) return [heading];
  // The rest of its result is advice for the model.
  if (hasStartedJob && !expanded) return [heading, ...drawOutput(end.result.split(". ")[0] ?? "", width, 1, dim)];
  const room = width - 4;
  const changes = changesOf(start.tool, start.args, room, most("diff"));
  const saysAll = !expanded && stringWidth(tool + subject) < width - 9 && !subject.endsWith("…");
  const given = changes ?? (saysAll ? [] : excerpt(argumentsOf(start.args), room, most("arguments")));
  const isCommand = COMMANDS.includes(start.tool);
  const result = (isCommand ? asLastDrawn(end?.result ?? "") : end?.result) ?? "";
  const shown = expanded ? result : result.replace(/\n{2,}/g, "\n");
  const output = end
    ? indent(BAR, excerpt(shown, room, most("result"), end.status === "error" ? bad : dim, isCommand))
    : drawOutput(live?.output ?? "", width, most("output"), plain);
  return [heading, ...indent("  ", given), ...output];
}

/** The end of a command's output, below its heading. */
export const drawOutput = (output: string, width: number, most: number, style: Style) =>
  indent(BAR, excerpt(asLastDrawn(output), width - 4, most, style, true));

/** A progress bar draws itself over and over on one line. */
function asLastDrawn(output: string): string {
  return output
    .split("\n")
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n");
}

function argumentsOf(args: Record<string, unknown>): string {
  return Object.entries(args)
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join("\n");
}

/** An edit or a write as a diff. The arguments are a model's, and may have any shape. */
function changesOf(tool: string, args: Record<string, unknown>, width: number, most: number): string[] | undefined {
  const edits: unknown = tool === "write" ? [{ oldText: "", newText: args.content }] : tool === "edit" && args.edits;
  if (!Array.isArray(edits) || !edits.every(isEdit)) return undefined;
  const lines = edits.flatMap((edit, index) => [...(index > 0 ? ["⋮"] : []), ...diff(edit)]);
  const styleOf = (line: string) => (line.startsWith("+") ? good : line.startsWith("-") ? bad : dim);
  const shown = lines.slice(0, most).flatMap((line) => excerpt(line, width, 3, styleOf(line)));
  return lines.length > most ? [...shown, dim(`… ${plural(lines.length - most, "more line")}`)] : shown;
}

function diff(edit: Edit): string[] {
  return diffOf(edit).flatMap(({ value, added, removed }) => {
    const lines = indent(added ? "+ " : removed ? "- " : "  ", value ? value.replace(/\n$/, "").split("\n") : []);
    if (added || removed || lines.length <= 2 * CONTEXT_LINES + 1) return lines;
    return [...lines.slice(0, CONTEXT_LINES), "⋮", ...lines.slice(-CONTEXT_LINES)];
  });
}
