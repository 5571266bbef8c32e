import { isFinished } from "../../../state/display-state.ts";
import { runningJobs } from "../../../state/jobs.ts";
import { isLive } from "../../../state/snapshot.ts";
import type { AgentState } from "../../../state/state.ts";
import { descendantsOf, findAgent, worktreeOf } from "../../../state/tree.ts";
import { typedPartOf } from "../../../state/typed-part.ts";
import { UsageError } from "../../../system/errors.ts";
import { clipLine } from "../../../system/text/clip.ts";
import { formatList } from "../../../system/text/list.ts";
import { namesOf } from "../../../system/text/names.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { describeReverted } from "../../workspace/checkpoints/undo-report.ts";
import { Workspace } from "../../workspace/workspace.ts";
import { whenHeld } from "../apply.ts";
import { readRun, type ServiceContext } from "../context.ts";
import { endDecided } from "../offline.ts";
import { rewindFiles } from "./rewind-files.ts";
import { type Moment, pathsIn, RunHistory } from "./rewind-points.ts";

/** What goes back. */
export interface RewindChoice {
  conversation: boolean;
  files: boolean;
  /** Files that stay as they are. */
  leave?: string[];
}

export async function rewindRun(context: ServiceContext, id: string, seq: number, choice: RewindChoice) {
  if (!choice.conversation && !choice.files) throw new UsageError("Choose the conversation, the files or both.");
  const work = (writer: RunWriter) => rewind(writer, context.env, seq, choice);
  const lines = await whenHeld(context, id, work, () => refuseWhileAtWork(context, id));
  return { message: lines.filter(Boolean).join("\n") };
}

/** One whose lead has ended is about to end too, and is waited for. */
async function refuseWhileAtWork(context: ServiceContext, id: string): Promise<undefined> {
  const snapshot = await readRun(context, id);
  if (!isLive(snapshot) || snapshot.run.topLevel[0]?.ended) return undefined;
  throw new UsageError(
    `Run ${id} is still at work, so nothing was rewound. Wait for it, or first: brood suspend ${id}`,
  );
}

async function rewind(writer: RunWriter, env: NodeJS.ProcessEnv, seq: number, choice: RewindChoice) {
  const { state } = writer;
  await writer.written();
  const from = state.seq;
  const history = new RunHistory(writer.events());
  const moment = history.moments().find((each) => each.seq === seq);
  if (!moment) throw new UsageError(`Run ${state.id} has no message at event ${seq}. Choose again with /rewind.`);
  const lead = findAgent(state, "1");
  const isFilesAlone = !choice.conversation || (moment.isEnd && !moment.isLeft);
  const worktree = worktreeOf(lead);
  const asked = pathsIn(history.differences(state, moment.to));
  if (worktree && isFilesAlone && asked.length === 0)
    throw new UsageError(`The lead works on the branch ${worktree.branch}, whose files a rewind does not change.`);

  const ofFiles = choice.files ? await goBackInFiles(writer, env, history, moment, choice.leave) : [];
  const differing = pathsIn(history.differences(state, moment.to));
  if (isFilesAlone) {
    const changed = asked.filter((path) => !differing.includes(path));
    if (changed.length === 0) return choice.files ? ofFiles : ["The conversation is already at this point."];
    const text = `The person has put these files back as they were at another point: ${namesOf(changed)}`;
    writer.record({ type: "message.queued", agent: lead.id, from: "brood", text });
    return [
      ...ofFiles,
      (moment.isLeft || !moment.isEnd) &&
        "To get the latest ones again, /rewind the files to the end of the conversation.",
    ];
  }
  const hadSession = lead.session !== undefined;
  const givenUp = await settle(writer, env, lead);
  const unheard = lead.inbox.flatMap((letter) =>
    letter.from === "person" ? clipLine(typedPartOf(letter.text), 200) : [],
  );
  recordRewind(writer, history, { from, to: moment.to, differing });
  return [
    `The conversation is back ${moment.isEnd ? "at the end of its branch" : "before"}: ${clipLine(typedPartOf(moment.text), 100)}`,
    ...ofFiles,
    !choice.files && differing.length > 0 && `These files stay as they are now: ${namesOf(differing)}`,
    worktree && `The lead's work on the branch ${worktree.branch} stays as it is now.`,
    givenUp.length > 0 && `These agents had not finished, and were aborted: ${namesOf(givenUp)}`,
    formatList("These messages of yours had not reached the lead, and now will not", unheard),
    hadSession && "The lead's program begins a new session, and gets the conversation so far as text.",
    "To get back what was left, /rewind to the end of its branch.",
  ];
}

async function goBackInFiles(
  writer: RunWriter,
  env: NodeJS.ProcessEnv,
  history: RunHistory,
  { to }: Moment,
  leave?: string[],
) {
  const { files, left } = await new Workspace(writer, env).alone((_, store, signal) =>
    rewindFiles({ store, writer, signal }, history, to, leave),
  );
  const lines = files.map(describeReverted);
  return [formatList("These files went back", lines) || "No file was changed.", ...left];
}

/** Afterwards only a message continues the run: a plain resume would have nothing to go on from. */
async function settle(writer: RunWriter, env: NodeJS.ProcessEnv, lead: AgentState): Promise<string[]> {
  const { id: agent } = lead;
  const status = writer.state.ended?.status;
  if (status === "succeeded" || status === "aborted") return [];
  const unfinished = [lead, ...descendantsOf(lead)].filter(({ pendingOutcome }) => !pendingOutcome);
  const message = "The conversation was rewound";
  if (lead.ended?.status === "failed")
    writer.record({ type: "agent.continued", agent, parentToolCallId: null, by: null });
  if (!lead.pendingOutcome) writer.record({ type: "agent.ending", agent, status: "aborted", cause: "user", message });
  await endDecided(writer, env);
  // A lead that was failing as the run stopped has failed only now.
  if (lead.ended?.status === "failed") await settle(writer, env, lead);
  return unfinished.flatMap(({ id }) => (id === agent ? [] : id));
}

function recordRewind(
  writer: RunWriter,
  history: RunHistory,
  { from, to, differing }: { from: number; to: number; differing: string[] },
): void {
  const { state } = writer;
  const now = findAgent(state, "1");
  const then = history.stateAt(to).topLevel[0];
  const { todos = [] } = then ?? {};
  writer.record({
    type: "agent.rewound",
    agent: now.id,
    from,
    to,
    note: noteOf(now, then, differing) || undefined,
    answer: then && isFinished(then) ? then.answer?.text : undefined,
    contextTokens: then?.context.tokens,
    compactable: then?.compactable,
    changedFacts: then?.changedFacts,
    areTodosDue: then?.areTodosDue,
    hasMoved: then && (then.hasMoved || to < (state.isolation?.seq ?? 0)),
    start: then ? then.hooks.start : "startup",
  });
  if (JSON.stringify(todos) !== JSON.stringify(now.todos))
    writer.record({ type: "todo.updated", agent: now.id, items: [...todos] });
}

/** Where the world is no longer as the conversation has it, and what the lead had yet to hear at that moment. */
function noteOf(now: AgentState, then: AgentState | undefined, differing: string[]): string {
  const unreported = then?.inbox.flatMap((letter) => ("ended" in letter ? letter.ended.agent : [])) ?? [];
  const awaited = [...unreported, ...(then?.children.flatMap(({ id, ended }) => (ended ? [] : id)) ?? [])];
  const jobsOf = (agent?: AgentState) => (agent ? runningJobs(agent).map(({ id }) => id) : []);
  const over = jobsOf(then).filter((id) => !jobsOf(now).includes(id));
  const unknown = jobsOf(now).filter((id) => !jobsOf(then).includes(id));
  return [
    ...(then?.inbox.flatMap((letter) => (letter.from === "brood" ? letter.text : [])) ?? []),
    then && differing.length > 0 && `These files may have changed since you last saw them: ${namesOf(differing)}`,
    awaited.length > 0 &&
      `These agents have ended, and \`agents\` with \`wait\` has the outcome: ${awaited.join(", ")}`,
    over.length > 0 && `These jobs have ended: ${over.join(", ")}`,
    unknown.length > 0 && `These jobs are running too, and \`jobs\` shows them: ${unknown.join(", ")}`,
  ]
    .filter(Boolean)
    .join("\n");
}
