import type { Event, EventOf } from "../protocol/events.ts";
import { namesOf } from "../system/text/names.ts";
import { type CallRecord, callsIn, commandOutcomeOf, describeEnding, quoteCommand } from "./calls.ts";
import { describeDoubts, describeGaps } from "./change-notes.ts";
import { select } from "./change-selection.ts";
import { folderOf, isCertainlyBy, mayBeBy, netFiles, workFolderOf } from "./changes.ts";
import { jobOutcomeOf } from "./jobs.ts";
import type { AgentState, CommandOutcome, RunState } from "./state.ts";
import { descendantsOf } from "./tree.ts";

const LAST_COMMANDS = 2;
/** Of those before the last: a check that failed must not hide behind an `ls`. */
const EARLIER_FAILURES = 2;
const MAX_STOPPED = 3;

/** What the journal saw an agent and its descendants do since its last answer, up to `ended`. Empty if that is nothing. */
export function receiptOf(
  run: RunState,
  ended: EventOf<"agent.ended">,
  eventsOf: (agent: string) => Iterable<Event>,
): string {
  const agent = run.agents.get(ended.agent) as AgentState;
  const own = [...eventsOf(agent.id)];
  const since = own.findLast(({ type, seq }) => type === "agent.ended" && seq < ended.seq)?.seq ?? 0;
  const isInTime = (seq: number) => seq > since && seq < ended.seq;
  const events = [own, ...descendantsOf(agent).map(({ id }) => [...eventsOf(id)])]
    .flat()
    .filter(({ seq }) => isInTime(seq));
  const calls = callsIn(events).sort((a, b) => a.start.seq - b.start.seq);
  const jobs = [agent, ...descendantsOf(agent)]
    .flatMap(({ id, jobs }) => [...jobs.values()].flatMap((job) => jobOutcomeOf(id, job) ?? []))
    .filter(({ seq }) => isInTime(seq));
  const commands = [...describeCommands(agent, calls, jobs), ...describeStopped(events, calls)];
  // The report on a worktree lists its files.
  const files = agent.worktree ? [] : describeFiles(run, agent, isInTime, commands.length > 0);
  const lines = [...files, ...commands];
  return lines.length > 0 ? ["What Brood recorded:", ...lines.map((line) => `- ${line}`)].join("\n") : "";
}

function describeFiles(
  run: RunState,
  agent: AgentState,
  isInTime: (seq: number) => boolean,
  hasRun: boolean,
): string[] {
  const counts = (folder: string, seq: number) => isInTime(seq) && folder === workFolderOf(agent);
  const changes = run.changes.filter((change) => counts(folderOf(change), change.seq) && mayBeBy(change, agent.id));
  const { certain = [], doubted = [] } = Object.groupBy(changes.map(select), ({ change }) =>
    isCertainlyBy(change, agent.id) ? "certain" : "doubted",
  );
  const byChange = Object.groupBy(netFiles(certain.flatMap(({ transitions }) => transitions)), ({ change }) => change);
  const lists = Object.entries(byChange).map(
    ([change, files]) => `${change} ${namesOf(files.map(({ path }) => path))}`,
  );
  const lines = [
    ...(lists.length > 0 ? [`Files: ${lists.join("; ")}`] : []),
    ...describeDoubts(doubted),
    ...describeGaps(run, agent.id, counts),
  ];
  return lines.length === 0 && hasRun ? ["No file changed."] : lines;
}

function describeCommands({ id }: AgentState, calls: CallRecord[], jobs: CommandOutcome[]): string[] {
  const commands = calls.flatMap(({ start, end }) => (end && commandOutcomeOf(start, end)) ?? []);
  const all = [...commands, ...jobs].sort((a, b) => a.seq - b.seq);
  // Only an agent's latest run of a command in a folder counts.
  const latest = [
    ...new Map(all.map((each) => [JSON.stringify([each.agent, each.cwd, each.command]), each])).values(),
  ].sort((a, b) => a.seq - b.seq);
  const failures = latest.slice(0, -LAST_COMMANDS).filter(({ status }) => status !== "ok");
  const describe = (outcome: CommandOutcome) =>
    `${quoteCommand(outcome.command)}${outcome.agent === id ? "" : ` of agent ${outcome.agent}`} ${describeEnding(outcome)}`;
  const more = failures.length > EARLIER_FAILURES ? `; and ${failures.length - EARLIER_FAILURES} more before` : "";
  return [
    ...(failures.length > 0 ? [`Earlier: ${failures.slice(-EARLIER_FAILURES).map(describe).join("; ")}${more}`] : []),
    ...(latest.length > 0 ? [`Last: ${latest.slice(-LAST_COMMANDS).map(describe).join("; ")}`] : []),
  ];
}

function describeStopped(events: Event[], calls: CallRecord[]): string[] {
  const ids = new Set(events.flatMap((event) => (event.type === "attempt.ended" && event.stopped) || []));
  const commands = calls
    .filter(({ start }) => ids.has(start.toolCallId))
    .map(({ start }) => quoteCommand(String(start.args.command)));
  const more = commands.length > MAX_STOPPED ? ` and ${commands.length - MAX_STOPPED} more` : "";
  return commands.length > 0
    ? [`Stopped by Brood: what ${commands.slice(0, MAX_STOPPED).join(", ")}${more} had left running`]
    : [];
}
