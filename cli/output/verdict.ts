import { describeResume } from "../../dashboard/keep-alive.ts";
import { describeAsking, formatUsage, plural } from "../../dashboard/text.ts";
import type { EventOf } from "../../protocol/events.ts";
import type { Cause } from "../../protocol/failure.ts";
import type { RunSummary } from "../../state/run-summary.ts";
import { clipLine } from "../../system/text/clip.ts";
import { EXIT, exitAfter, STOP_SIGNALS } from "../exit.ts";

type Ending = EventOf<"run.ended">;

export const NO_RUNS = 'There are no runs yet. Try brood demo, or brood run "TASK".';

const MESSAGE_LENGTH = 600;

/** What has to change before a suspended run can get further. */
const REMEDIES: Partial<Record<Cause, string>> = {
  budget: "Raise --max-cost or --max-tokens, or limits.cost or limits.tokens in the settings, then",
  failures: "Fix the cause, for example with another --verify or a --message, then",
  auth: "Fix the key, or choose another --model, then",
  quota: "When the quota is back, or with another --model",
  rate_limit: "When the provider has room again, or with another --model",
  network: "When the provider can be reached, or with another --model",
  server: "When the provider is back, or with another --model",
  stall: "When the provider is back, or with another --model",
};

/** One line that says how a run ended, why, and how to go on. */
export function verdictOf(ended: Ending): string {
  const { run } = ended;
  const resume = `brood resume ${run}`;
  const branch = ended.branch ? ` Its work is on the branch ${ended.branch}.` : "";
  const children = ended.failedChildren ? ` ${plural(ended.failedChildren, "child", "children")} failed.` : "";
  const notes = children + branch + lackedServers(ended);
  const why = reasonOf(ended) + notes;
  const retry = ended.failedTasks
    ? "To try the failed tasks again, with a --message if they need one"
    : `To try again from there${ended.cause === "overflow" || ended.cause === "bad_request" ? ", perhaps with another --model" : ""}`;
  switch (ended.status) {
    case "succeeded":
      return `Run ${run} succeeded: ${formatUsage(ended.usage)}.${notes}`;
    case "failed":
      return `Run ${run} failed${why} ${retry}: ${resume}`;
    case "aborted":
      return `Run ${run} was aborted${why} To see how far it got: brood status ${run}`;
    case "suspended":
      return `Run ${run} is suspended${why} ${(ended.cause && REMEDIES[ended.cause]) ?? "To go on"}: ${resume}`;
  }
}

/** In place of the verdict, for a run that will be resumed by itself. */
export function describeComingResume(summary: RunSummary): string | undefined {
  const resume = describeResume(summary);
  return resume && summary.end && `The run is suspended${reasonOf(summary.end)}\n${resume}`;
}

/** A sentence with a space before it, or nothing. */
export function lackedServers(ended: Ending): string {
  const servers = ended.unavailableServers ?? [];
  return servers.length > 0
    ? ` The MCP server${servers.length > 1 ? "s" : ""} ${servers.join(", ")} did not start.`
    : "";
}

export function exitStatusOf(ended: Ending): number {
  if (ended.status === "succeeded") return EXIT.succeeded;
  if (ended.status === "failed" || ended.status === "aborted") return EXIT.failed;
  const signal = ended.cause === "signal" && STOP_SIGNALS.find((name) => name === (ended.signal ?? ended.message));
  return signal ? exitAfter(signal) : EXIT.suspended;
}

function reasonOf({ cause, message }: { cause?: Cause; message?: string }): string {
  const reason = `${cause ? ` (${cause})` : ""}${message ? `: ${clipLine(message, MESSAGE_LENGTH)}` : ""}`;
  return /[.!?…]$/.test(reason) ? reason : `${reason}.`;
}

/** What an agent wants of a person, and the command that gives it. */
export function describeRequest({ run, agent, request, kind, text, rules }: EventOf<"request.opened">): string {
  const others = rules ? "deny; or always, for all that this rule asks in this run" : "deny";
  const reply = kind === "approval" ? `allow   (or ${others})` : '"YOUR ANSWER"';
  return `Agent ${agent} ${describeAsking(kind)} (request ${request}): ${text.trim().replaceAll("\n", "\n    ")}\n  brood answer ${run} ${request} ${reply}`;
}
