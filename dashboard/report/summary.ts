import type { WorkSummary } from "../../orchestrator/runs/review.ts";
import type { EventOf } from "../../protocol/events.ts";
import { describeEnding, quoteCommand } from "../../state/calls.ts";
import type { EventSource } from "../../state/event-source.ts";
import type { RunSummary } from "../../state/run-summary.ts";
import type { RunState } from "../../state/state.ts";
import { describeCache } from "../cache.ts";
import { signOf } from "../components/badge.tsx";
import { describeResume } from "../keep-alive.ts";
import { describeQueue } from "../pool.ts";
import { describePause, describeStatus, formatDuration, formatNumber, formatUsage, plural } from "../text.ts";
import { describeCause, withoutLocalPaths } from "./local-paths.ts";
import { bytesOf, code, codeBlock, listWithin, paragraphs } from "./markdown.ts";
import { readDigest } from "./read-digest.ts";
import { failedChildrenSection, tasksSection } from "./summary-agents.ts";
import { filesSection } from "./summary-files.ts";
import { earlierStopsSection, laterRequestsSection } from "./summary-history.ts";

/** A pull request's description holds 65,536 characters. This leaves room under 60,000 bytes for headings and notes. */
const MAX_BYTES = 59_000;
const WARNINGS_BYTES = 5000;

/** What the journal alone does not give. */
interface Sources {
  summarizeWork(run: RunState): Promise<WorkSummary>;
  /** The line that says how a run ended, why, and how to go on. */
  verdictOf(end: EventOf<"run.ended">): string;
}

/** A run in Markdown. Each lesser section has a bound of its own, and the answer or the tasks get all that is left. */
export async function renderSummary(source: EventSource, { summarizeWork, verdictOf }: Sources): Promise<string> {
  const { digest, snapshot } = await readDigest(source);
  const { run } = snapshot;
  const sheet = digest.sheet(snapshot, "whole");
  const { summary } = sheet;
  const work = await summarizeWork(run);
  const before = paragraphs(heading(run, summary), nextStep(run, summary, verdictOf), laterRequestsSection(run, sheet));
  const after = paragraphs(
    earlierStopsSection(run, sheet),
    failedChildrenSection(snapshot),
    filesSection(run, work),
    checkSection(run, work),
    summary.cache && paragraphs("### Cache", ...describeCache(summary.cache)),
    warningsSection(run, sheet.warnings.items),
  );
  const room = MAX_BYTES - bytesOf(before) - bytesOf(after);
  const main = run.plan.kind === "batch" ? tasksSection(snapshot, run.plan.jobs, room) : answerSection(summary, room);
  return `${paragraphs(before, main, after)}\n`;
}

function heading(run: RunState, summary: RunSummary): string {
  const [status, { title, runningMs, resumes, usage }] = [describeStatus(summary), summary];
  const { name } = run.started.flags;
  const figures = [
    `Run ${code(run.id)}`,
    formatDuration(runningMs) + (resumes > 0 ? `, with ${plural(resumes, "resume")}` : ""),
    formatUsage(usage) + (usage.cost === null ? ", cost not known" : ""),
  ];
  return paragraphs(
    `## ${signOf(status)} Brood run ${name ? `${code(name)} ` : ""}${STATUS_WORDS[status] ?? status}`,
    code(title),
    figures.join(" · "),
  );
}

const STATUS_WORDS: Partial<Record<ReturnType<typeof describeStatus>, string>> = {
  queued: "is queued",
  paused: "is paused",
  running: "is still running",
  suspended: "is suspended",
  aborted: "was aborted",
};

function nextStep(run: RunState, summary: RunSummary, verdictOf: Sources["verdictOf"]): string {
  const { end, needsPerson, pause } = summary;
  if (summary.status === "queued") return code(withoutLocalPaths(run, describeQueue(summary.pool)), 1500);
  if (!end && pause) return code(describePause(run.id, pause), 500);
  if (!end) return `${needsPerson ? "It waits for an answer. " : ""}To follow it: ${code(`brood watch ${run.id}`)}`;
  if (end.status === "succeeded") return "";
  const resume = describeResume(summary);
  if (resume) return paragraphs(code(describeCause(run, end), 1000), code(resume, 500));
  const message = end.message && withoutLocalPaths(run, end.message);
  // The files' section has the branch as it is now.
  return code(verdictOf({ ...end, message, branch: undefined }), 1500);
}

function answerSection({ run, end }: RunSummary, room: number): string {
  const answer = end?.result;
  if (!answer?.trim()) return "";
  let length = Math.min(answer.length, room);
  let block = codeBlock(answer.slice(0, length));
  while (bytesOf(block) > room) {
    length = Math.floor(length * Math.min(room / bytesOf(block), 0.98));
    block = codeBlock(answer.slice(0, length));
  }
  const more = answer.length - length;
  return paragraphs(
    "### Answer",
    block,
    more > 0 && `Left out: its last ${formatNumber(more)} characters. See ${code(`brood wait ${run}`)}.`,
  );
}

function checkSection(run: RunState, { lastCheck }: WorkSummary): string {
  if (!lastCheck) return "";
  const { tool, command, cwd, agent } = lastCheck;
  const folder = cwd ? ` in ${code(withoutLocalPaths(run, cwd))}` : "";
  const ending = describeEnding({ ...lastCheck, cwd: undefined });
  return paragraphs(
    `### Last ${tool === "verify" ? "check" : "command"}`,
    `By agent ${code(agent)}: ${code(quoteCommand(command).slice(1, -1))}${folder} ${ending}.`,
  );
}

function warningsSection(run: RunState, warnings: string[]): string {
  const list = listWithin(
    { room: WARNINGS_BYTES, command: `brood events ${run.id}` },
    warnings,
    (warning) => `- ${code(withoutLocalPaths(run, warning), 500)}`,
  );
  return list && paragraphs("### Warnings", list);
}
