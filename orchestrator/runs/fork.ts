import { callsOf } from "../../protocol/conversation.ts";
import { checkText } from "../../protocol/plan.ts";
import { unmergedWork } from "../../state/changes.ts";
import { forkOf } from "../../state/conversation.ts";
import { RunReader } from "../../state/reader.ts";
import type { RunState } from "../../state/state.ts";
import { UsageError } from "../../system/errors.ts";
import type { Kept } from "../settings/settings.ts";
import type { JournalView } from "../store/store.ts";
import type { ServiceContext } from "./context.ts";
import { flagsToGoOn } from "./imported-flags.ts";
import { checkEnvGiven, keptBy, withFlags } from "./kept.ts";
import type { Fork, NewRun } from "./start-request.ts";

const UNFINISHED =
  "This call was interrupted: the conversation was forked before it ended. Its outcome is unknown, and no earlier child can be reached.";

/** What a new run needs to go on from the lead's conversation as it stood at one event. */
export async function planFork(
  source: JournalView,
  { at, message, flags, trustRun }: Fork,
  context: ServiceContext,
): Promise<Pick<NewRun, "plan" | "cwd" | "flags"> & { kept: Kept }> {
  if (message !== undefined) checkText(message, "message");
  const { env, warn } = context;
  const state = await asIfImported(context, new RunReader(source).read().run, flags);
  const { id, plan, seq, started, topLevel, promptStart } = state;
  if (plan.kind !== "task") throw new UsageError(`Run ${id} is a ${plan.kind}, which has no lead to fork.`);
  checkEnvGiven(state);
  if (!Number.isInteger(at) || at < 1 || at > seq)
    throw new UsageError(`Run ${id} has the events 1 to ${seq}, and no ${at}. \`brood events ${id}\` lists them.`);
  const events = [...source.read({ agent: "1" })].filter((event) => event.seq <= at);
  const { history, foundTools } = forkOf(events, UNFINISHED);
  const last = history.at(-1);
  if (!last && events.some(({ type }) => type === "agent.rewound"))
    throw new UsageError(`At event ${at} the lead had been rewound to before its task. Give the fork an earlier --at.`);
  if (message === undefined && last?.role === "assistant" && callsOf(last).length === 0) {
    throw new UsageError(`At event ${at} the lead had answered. Give the fork a --message, or an earlier --at.`);
  }
  if (state.isolation && unmergedWork(state).length > 0)
    warn(`The fork works in your own files, which lack the work of run ${id} until: brood merge ${id}`);
  const starts = [...source.readRunEvents()].filter((event) => event.type === "run.started");
  const { traceId, span } = starts.findLast((event) => event.seq <= at) ?? started;
  return {
    plan: {
      kind: "task",
      task: plan.task,
      history,
      foundTools,
      forkedFrom: { run: id, traceId, span },
      leadFacts: plan.leadFacts ?? (promptStart?.facts && { facts: promptStart.facts, budget: promptStart.budget }),
    },
    cwd: started.cwd,
    kept: keptBy(state, flags),
    flags: await flagsToGoOn(state, { flags: withFlags({ agent: topLevel[0]?.name }, flags), trustRun }, env),
  };
}

/** A pool's run as it would be in the person's checkout. What it names that runs code was meant for another machine. */
async function asIfImported(context: ServiceContext, run: RunState, given: Fork["flags"]): Promise<RunState> {
  if (!run.pool) return run;
  const { root } = await (await import("./pool/move.ts")).needCheckoutFor(context, run, run.pool.start);
  const { foldersBelow } = await import("../workspace/travel/place.ts");
  const { config, sent, settings, verify, keepAlive, ...flags } = run.started.flags;
  const started = { ...run.started, ...foldersBelow(root, run), flags, hosts: undefined };
  const named = await (await import("./pool/sent-settings.ts")).findSentConfig(context, run, given);
  return {
    ...run,
    started,
    untrusted: { ...(named && { config: named }), ...(settings && { settings }), ...(verify && { verify }) },
  };
}
