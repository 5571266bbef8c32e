import type { Event } from "../../protocol/events.ts";
import { batchTaskOf, taskIdOf } from "../../state/batch.ts";
import { hasLanded } from "../../state/changes.ts";
import { RunReader } from "../../state/reader.ts";
import { titleOf } from "../../state/run-summary.ts";
import type { RunState, WorktreeState } from "../../state/state.ts";
import { messageOf, NotApplied, UsageError } from "../../system/errors.ts";
import { checkClosed, chooseWork } from "../engine/merge.ts";
import { loadSettings } from "../settings/load.ts";
import { withoutKeys } from "../settings/models/provider-keys.ts";
import { secretsOf } from "../settings/secrets.ts";
import type { Settings } from "../settings/settings.ts";
import { type Landed, type Landing, landWork } from "../workspace/landing/land-work.ts";
import type { Story } from "../workspace/landing/message.ts";
import { withLanding } from "../workspace/landing/open.ts";
import { formatTrailer } from "../workspace/landing/trailers.ts";
import { type Closing, LeftOut, readWork, type Work } from "../workspace/landing/work.ts";
import { Workspace } from "../workspace/workspace.ts";
import { checkSandbox } from "./check-sandbox.ts";
import { sendCommand } from "./command.ts";
import { type ServiceContext, withJournal } from "./context.ts";
import { takeOverAtHome, withWriter } from "./offline.ts";
import { restoreForMerge } from "./restore.ts";

export interface LandRequest {
  branch: string;
  agent?: string;
  verify?: string;
  /** Stops it between two commits. */
  signal: AbortSignal;
  /** Hears of each task as soon as it is decided. */
  onTask(task: TaskLanding): Promise<void>;
}

/** What became of one worktree's work. It is number `index` of `total`, from 1. */
export type TaskLanding = { agent: string; id?: string; index: number; total: number } & Outcome;

type Outcome =
  | Landed
  | { outcome: "unchanged"; notes: string[] }
  /** A commit that is made by hand counts as the work if it has `trailer`. */
  | { outcome: "left out"; kind: LeftOut["kind"]; reason: string; output?: string; trailer?: string };

/** Commits the work of isolated agents to a branch. Resolves to sentences on the agents that it did not try. */
export async function landRun(context: ServiceContext, id: string, request: LandRequest): Promise<string[]> {
  const { agent, branch, verify, signal, onTask } = request;
  // A live run has restored its work as it started.
  const mark = await withWriter(context, id, async (writer) => {
    await takeOverAtHome(context, writer);
    await restoreForMerge(context, writer, new Workspace(writer, context.env));
    return writer.state.mark;
  });
  const { state, closings } = await readWithClosings(context, id);
  if (state.pool && state.mark !== mark)
    throw new UsageError(
      `Run ${id} is at work in the pool, or someone else holds it, so nothing was committed. Wait for it, or first: brood suspend ${id}`,
    );
  const { worktrees, left } = chooseWork({ state }, agent, { toBranch: true });
  if (agent !== undefined) for (const worktree of worktrees) checkClosed({ state }, worktree);
  const settings = await settingsFor(context, state);
  if (settings.sandbox && (verify || settings.worktreeSetup)) await checkSandbox(settings.toolEnv);

  const paths = await context.store.pathsOf(id);
  const options = {
    run: id,
    mark: state.mark,
    paths,
    cwd: state.started.cwd,
    root: state.isolation?.root,
    settings,
    branch,
    verify,
    signal,
    warn: context.warn,
  };
  await withLanding(options, async (landing) => {
    for (const [index, worktree] of worktrees.entries()) {
      const { agent } = worktree;
      const outcome = await landOne(context, landing, { state, worktree, closings: closings.get(agent) ?? [] });
      await onTask({ agent, id: storyOf(state, agent).id, index: index + 1, total: worktrees.length, ...outcome });
    }
  });
  return left;
}

async function landOne(
  context: ServiceContext,
  landing: Landing,
  { state, worktree, closings }: { state: RunState; worktree: WorktreeState; closings: Closing[] },
): Promise<Outcome> {
  const { agent, files, closed, isReworked } = worktree;
  const ownNotes = (closed?.notes ?? []).map((note) => `Noted when it ended: ${note}`);
  let work: Work | undefined;
  try {
    checkClosed({ state }, worktree);
    if (!files?.length && !isReworked && !worktree.synced) return { outcome: "unchanged", notes: ownNotes };
    work = await readWork(landing.git, state.id, worktree, closings);
    const variables = { BROOD_RUN: state.id, BROOD_TASK: taskIdOf(state.plan, agent) ?? agent };
    const landed = await landWork(landing, work, { story: storyOf(state, agent), variables });
    await record(context, state, work, landed);
    return { ...landed, notes: [...landed.notes, ...(landed.outcome === "present" ? [] : ownNotes)] };
  } catch (error) {
    if (error instanceof LeftOut) {
      const { kind, message: reason, output } = error;
      return { outcome: "left out", kind, reason, output, trailer: work && formatTrailer(work.trailer) };
    }
    // What stops the set-up or the branch would stop every task.
    if (error instanceof NotApplied || !(error instanceof UsageError)) throw error;
    return { outcome: "left out", kind: "unusable", reason: error.message };
  }
}

function storyOf({ agents, plan, ended }: RunState, id: string): Story {
  const agent = agents.get(id);
  if (!agent) return { task: plan.kind === "batch" ? titleOf(plan) : plan.task, answer: ended?.result };
  return { id: agent.parent ? undefined : batchTaskOf(plan, id)?.id, task: agent.task, answer: agent.ended?.result };
}

/** The branch is what counts, so a journal that cannot be told stops nothing. The next time makes up for it. */
async function record(context: ServiceContext, { id }: RunState, { worktree, commit }: Work, result: Landed) {
  const { agent, landed: known, closed } = worktree;
  const { outcome, branch, commit: landed } = result;
  const isKnown = hasLanded(worktree) && known?.branch === branch && known?.landed === landed;
  if (outcome === "unchanged" || branch === undefined || isKnown) return;
  await sendCommand(context, id, { action: "landed", agent, branch, commit, landed, closed: closed?.seq ?? 0 }).catch(
    (error) => context.warn(`The run has no record that agent ${agent} is on ${branch}: ${messageOf(error)}`),
  );
}

/** The state has only a worktree's latest closing, and a branch may hold an earlier one. */
function readWithClosings(context: ServiceContext, id: string) {
  const closings = new Map<string, Closing[]>();
  const note = (event: Event) => {
    if (event.type === "worktree.planned") closings.delete(event.agent);
    // The shared worktree is first closed by the import that makes it.
    if (event.type === "run.imported")
      for (const { agent, files } of event.worktrees)
        if (!closings.has(agent)) closings.set(agent, [{ ...event, files }]);
    if (event.type === "worktree.closed") closings.set(event.agent, [...(closings.get(event.agent) ?? []), event]);
  };
  return withJournal(context, id, (journal) => ({ state: new RunReader(journal, note).read().run, closings }));
}

/** Without the flags that chose the run's agents and models, which this machine need not have. */
async function settingsFor(context: ServiceContext, state: RunState): Promise<Settings> {
  const { env, warn, stores } = context;
  const { cwd, flags, keyVariables = [] } = state.started;
  // Of a pool's run only the sandbox is taken, or whoever can reach the pool could run commands on this machine.
  const sent = state.pool && (await (await import("./pool/sent-settings.ts")).findRestrictions(context, state));
  const { config, settings: given, sandbox } = sent ? { ...stores?.flags, sandbox: sent.isSandboxed } : flags;
  const settings = await loadSettings({ cwd, env, flags: { config, settings: given, sandbox } });
  for (const warning of settings.warnings) if (warning.includes("worktreeSetup")) warn(warning);
  const forgotten = keyVariables.filter((name) => !settings.keyVariables.includes(name));
  return {
    ...settings,
    toolEnv: withoutKeys(settings.toolEnv, forgotten),
    secrets: { ...secretsOf({ cwd, env, keyVariables }), ...settings.secrets },
  };
}
