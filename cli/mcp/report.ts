import type { CallToolResult } from "@modelcontextprotocol/server";
import { describeCall, formatUsage } from "../../dashboard/text.ts";
import { withView } from "../../library/reading.ts";
import { describeWork, listOf, withEarlierAnswers } from "../../orchestrator/engine/delegation/report.ts";
import type { RunView } from "../../orchestrator/runs/run-view.ts";
import { outputFolderOf, type StoredRun } from "../../orchestrator/store/folders.ts";
import { limitResult } from "../../protocol/result-limit.ts";
import { activityOf, agentsOf, statusOf } from "../../state/activity.ts";
import { fold } from "../../state/fold.ts";
import type { RunState } from "../../state/state.ts";
import { clipLine } from "../../system/text/clip.ts";
import { lackedServers } from "../output/verdict.ts";

const MAX_CALLS = 20;
const MAX_AGENTS = 50;

export const say = (...texts: string[]): CallToolResult => ({
  content: texts.filter(Boolean).map((text) => ({ type: "text", text })),
});

/** A run's answer, or else where it stands. The answer is a block of its own, so one with a schema is plain JSON. */
export function reportOn(run: StoredRun): Promise<CallToolResult> {
  return withState(run, (state, status, view) => {
    const { id, ended, topLevel } = state;
    if (status === "running") return say(`Agent ${id} is still running. Wait again.\n${treeOf(state, true)}`);
    const [lead] = topLevel;
    const branch = lead?.worktree ? describeWork(lead.worktree, id) : "";
    if (status === "succeeded") {
      // It comes from the journal, which holds no key.
      const answer = limitResult(lead?.ended ? withEarlierAnswers(lead.ended) : (ended?.result ?? ""), {
        outputFolder: outputFolderOf(run),
        secrets: {},
      });
      return say(answer, `[agent ${id}]`, branch, lackedServers(ended).trim());
    }
    const { cause, message = "" } = ended ?? { cause: "crash", message: "The supervisor died." };
    const pendingOutcome = { failed: "failed", aborted: "was aborted", suspended: "is suspended, with its work kept" }[
      status
    ];
    const verdict = `Agent ${id} ${pendingOutcome}. Cause: ${cause}. ${clipLine(message, 2000)}`;
    const next = status === "aborted" ? "" : "Once the cause is fixed, `agents` with `send` continues it.";
    return { ...say(verdict, listOf("Its calls", callsIn(view), MAX_CALLS), branch, next), isError: true };
  });
}

/** One line, and with `deep` one more for each agent in it. */
export function describeRun(run: StoredRun, deep: boolean): Promise<string> {
  return withState(run, (state, status) => {
    const [lead] = state.topLevel;
    const facts = [status, state.ended?.cause, formatUsage(state.usage)].filter(Boolean).join(", ");
    const line = `${state.id} ${lead?.name ?? ""} (${facts}): ${clipLine(lead?.task ?? "", 100)}`;
    return deep ? `${line}\n${treeOf(state, status === "running")}` : line;
  });
}

export function withState<Result>(
  run: StoredRun,
  use: (state: RunState, status: ReturnType<typeof statusOf>, view: RunView) => Result | Promise<Result>,
): Promise<Result> {
  return withView(run, async (view) => {
    const supervised = view.isSupervised(); // Asked first, so that a run which ends meanwhile does not look abandoned.
    const state = fold(view.read());
    return use(state, statusOf(state, supervised), view);
  });
}

function treeOf(state: RunState, supervised: boolean): string {
  const lines = agentsOf(state).map((agent) => {
    const calls = supervised ? Array.from(agent.tools.values(), ({ tool, args }) => describeCall(tool, args)) : [];
    const work = clipLine(calls.join("; ") || agent.task, 200);
    return `${agent.id} ${agent.name} (${activityOf(state, agent, supervised)}): ${work}`;
  });
  return listOf("Inside it", lines, MAX_AGENTS);
}

function callsIn(view: RunView): string[] {
  const calls = new Map<string, string>();
  for (const event of view.read()) {
    if (event.type === "tool.started") calls.set(event.span, describeCall(event.tool, event.args));
    if (event.type === "tool.ended") calls.set(event.span, `${calls.get(event.span)} (${event.status})`);
  }
  return [...calls.values()];
}
