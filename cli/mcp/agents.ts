import type { CallToolResult } from "@modelcontextprotocol/server";
import { type Static, Type } from "typebox";
import { mergeOffline } from "../../orchestrator/runs/offline.ts";
import type { StoredRun } from "../../orchestrator/store/folders.ts";
import { AgentsArguments as ToolArguments } from "../../protocol/delegation.ts";
import { checkText } from "../../protocol/plan.ts";
import { UsageError } from "../../system/errors.ts";
import { KeyedMutex } from "../../system/keyed-mutex.ts";
import { steerLead } from "../steer-lead.ts";
import { follow, type McpCall, progressOf } from "./progress.ts";
import { describeRun, reportOn, say, withState } from "./report.ts";
import type { Runs } from "./runs.ts";

/** Clients commonly give up on a call after 60 seconds. */
const WAIT_SECONDS = 45;
const MAX_LISTED = 50;

export const AgentsArguments = Type.Object({
  ...ToolArguments.properties,
  agent: Type.Optional(Type.String({ description: "The id that `delegate` gave" })),
  timeout: Type.Optional(
    Type.Number({ exclusiveMinimum: 0, maximum: 3600, description: `Seconds to wait. Default: ${WAIT_SECONDS}` }),
  ),
});

const merges = new KeyedMutex();

/** The `agents` tool. To the client a run is one agent, which has the run's id. */
export async function agents(runs: Runs, args: Static<typeof AgentsArguments>, call: McpCall): Promise<CallToolResult> {
  const { action, agent, message = "", timeout = WAIT_SECONDS } = args;
  if (action === "list") return list(runs, false);
  if (action === "wait")
    return wait(runs, agent ? [runs.find(agent)] : runs.stored([...runs.unreported]), timeout, call);
  if (!agent) throw new UsageError(`\`${action}\` needs an \`agent\`. \`list\` shows their ids.`);

  const run = runs.find(agent);
  // Another supervisor's agents are not bound by this server's flags, so they take no orders through it.
  if (!runs.live(agent) && (await withState(run, (_, status) => status === "running")))
    throw new UsageError(`Agent ${agent} is at work for another process. You can only wait for it.`);
  if (action === "send") return send(runs, run, message);
  if (action === "merge") return merge(runs, run);
  await withState(run, (_, status, view) =>
    status === "running" || status === "suspended" ? view.command({ action: "abort" }) : undefined,
  );
  return { ...(await wait(runs, [run], timeout, call)), isError: false };
}

/** The `status` tool. */
export async function status(runs: Runs, { agent }: { agent?: string }): Promise<CallToolResult> {
  return agent ? say(await describeRun(runs.find(agent), true)) : list(runs, true);
}

async function list(runs: Runs, deep: boolean): Promise<CallToolResult> {
  const listed = runs.stored([...runs.known].slice(-MAX_LISTED));
  const lines = await Promise.all(listed.map((run) => describeRun(run, deep)));
  return say(lines.join("\n") || "You have started no agent.");
}

async function wait(runs: Runs, awaited: StoredRun[], seconds: number, call: McpCall): Promise<CallToolResult> {
  if (awaited.length === 0) return say("No agent of yours is at work.");
  const timeUp = AbortSignal.timeout(Math.ceil(seconds * 1000));
  using progress = progressOf(call);
  await Promise.all(
    awaited.map((run) => follow(run, progress, "now", AbortSignal.any([call.signal, runs.closed, timeUp]))),
  );
  call.signal.throwIfAborted(); // Nobody would read the reports, and they must not count as given.
  for (const { id } of awaited) if (!runs.live(id)) runs.unreported.delete(id);
  const reports = await Promise.all(awaited.map(reportOn));
  return { content: reports.flatMap(({ content }) => content), isError: reports.every(({ isError }) => isError) };
}

async function send(runs: Runs, run: StoredRun, message: string): Promise<CallToolResult> {
  checkText(message, "message");
  const live = runs.live(run.id);
  const isSteered = live && (await steerLead(live, message));
  if (!isSteered) await runs.resume(run, message);
  return say(`Agent ${run.id} has your message, and works in the background.`);
}

async function merge(runs: Runs, run: StoredRun): Promise<CallToolResult> {
  if (runs.flags.readOnly) throw new UsageError("This server is read-only, so it merges nothing.");
  if (await withState(run, ({ topLevel }) => topLevel[0]?.ended)) await runs.live(run.id)?.outcome;
  const said = await merges.runExclusive(run.id, () => mergeOffline(run, process.env));
  if (!said) throw new UsageError(`Agent ${run.id} is still at work. Wait for it first.`);
  return say(said);
}
