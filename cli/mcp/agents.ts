import type { CallToolResult } from "@modelcontextprotocol/server";
import { type Static, Type } from "typebox";
import { AgentsArguments as ToolArguments } from "../../protocol/delegation.ts";
import { checkText } from "../../protocol/plan.ts";
import { RunReader } from "../../state/reader.ts";
import { statusOf } from "../../state/snapshot.ts";
import { UsageError } from "../../system/errors.ts";
import { changeFiles, describeDiff } from "./changes.ts";
import { confirmMessage, control } from "./controls.ts";
import { follow, type McpCall, progressOf } from "./progress.ts";
import { describeRun, reportOn, say } from "./report.ts";
import type { McpSession } from "./session.ts";

/** Clients commonly give up on a call after 60 seconds. */
const WAIT_SECONDS = 45;
const MAX_LISTED = 50;
const CONTROLS = ["interrupt", "pause", "unpause"] as const;

export const AgentsArguments = Type.Object({
  ...ToolArguments.properties,
  action: Type.Enum([...ToolArguments.properties.action.enum, "undo", "redo", ...CONTROLS]),
  agent: Type.Optional(Type.String({ description: "The id that `delegate` gave" })),
  inside: Type.Optional(
    Type.String({ description: "For interrupt, pause and unpause: only this agent inside it, such as 1.2" }),
  ),
  timeout: Type.Optional(
    Type.Number({ exclusiveMinimum: 0, maximum: 3600, description: `Seconds to wait. Default: ${WAIT_SECONDS}` }),
  ),
});

/** The `agents` tool. To the client a run is one agent, which has the run's id. */
export async function agents(
  session: McpSession,
  args: Static<typeof AgentsArguments>,
  call: McpCall,
): Promise<CallToolResult> {
  const { runs, unreported, flags } = session;
  const { action, agent, inside, message = "", timeout = WAIT_SECONDS } = args;
  if (inside && !CONTROLS.some((control) => control === action))
    throw new UsageError(`\`${action}\` takes no \`inside\`. It is for ${CONTROLS.join(", ")}.`);
  if (message.trim() && action !== "send" && action !== "interrupt")
    throw new UsageError(`\`${action}\` takes no \`message\`. Give that with \`send\` or \`interrupt\`.`);
  if (action === "list") return list(session, false);
  if (action === "wait")
    return wait(session, agent ? [await session.find(agent)] : await session.stored([...unreported]), timeout, call);
  if (!agent) throw new UsageError(`\`${action}\` needs an \`agent\`. \`list\` shows their ids.`);

  const id = await session.find(agent);
  if (action === "diff") return say(await describeDiff(runs, id));
  const readStatus = () => runs.withView(id, (view) => statusOf(new RunReader(view).read()));
  // Another supervisor's agents are not bound by this server's flags, so they take no orders through it.
  if (!runs.supervisors.get(id) && ["running", "queued"].includes(await readStatus()))
    throw new UsageError(`Agent ${id} is at work for another process. You can only wait for it.`);
  switch (action) {
    case "send":
      checkText(message, "message");
      await session.message(id, message);
      return say(await confirmMessage(runs, id));
    case "interrupt":
      return say(await control(runs, id, { action, agent: inside || "1", text: message || undefined }));
    case "pause":
    case "unpause":
      return say(await control(runs, id, { action, agent: inside || undefined }));
    case "merge":
    case "sync":
    case "undo":
    case "redo":
      if (flags.readOnly)
        throw new UsageError(`This server is read-only, so it ${action === "merge" ? "merges" : "changes"} nothing.`);
      return say(await runs.limitForModel(await runs.read(id), await changeFiles(runs, id, action)));
    case "abort":
      if (["running", "queued", "suspended"].includes(await readStatus())) await runs.command(id, { action: "abort" });
      return { ...(await wait(session, [id], timeout, call)), isError: false };
  }
}

/** The `status` tool. */
export async function status(session: McpSession, { agent }: { agent?: string }): Promise<CallToolResult> {
  return agent ? say(await describeRun(session.runs, await session.find(agent), true)) : list(session, true);
}

async function list(session: McpSession, deep: boolean): Promise<CallToolResult> {
  const listed = await session.stored([...session.known].slice(-MAX_LISTED));
  const lines = await Promise.all(listed.map((id) => describeRun(session.runs, id, deep)));
  return say(lines.join("\n") || "You have started no agent.");
}

async function wait(session: McpSession, ids: string[], seconds: number, call: McpCall): Promise<CallToolResult> {
  if (ids.length === 0) return say("No agent of yours is at work.");
  const { runs, unreported, closed } = session;
  const timeUp = AbortSignal.timeout(Math.ceil(seconds * 1000));
  using progress = progressOf(call);
  await Promise.all(ids.map((id) => follow(runs, id, progress, "now", AbortSignal.any([call.signal, closed, timeUp]))));
  call.signal.throwIfAborted(); // Nobody would read the reports, and they must not count as given.
  for (const id of ids) if (!runs.supervisors.get(id)) unreported.delete(id);
  const reports = await Promise.all(ids.map((id) => reportOn(runs, id)));
  return { content: reports.flatMap(({ content }) => content), isError: reports.every(({ isError }) => isError) };
}
