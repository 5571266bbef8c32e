import type { Supervision } from "../../../protocol/supervision.ts";
import { recover } from "../agent/recover.ts";
import { keepVariables, sessionVariablesOf } from "../agent/session-variables.ts";
import { Refresher } from "../cache/refresher.ts";
import type { Attempt } from "./attempt.ts";
import { endHooks } from "./end-hooks.ts";
import { tokensIn } from "./estimate.ts";
import { noteProgress } from "./learn.ts";
import { dropModel, endModel, startModel } from "./model-requests.ts";
import { nextStep } from "./next-step.ts";
import type { ToolCalls } from "./tool-calls.ts";

const TOO_LATE =
  "The variables that a SessionStart hook exports do not reach another runtime, which has started by then.";

/** The supervisor's side of the channel to one attempt. `heard` is told of every sign of life. */
export function supervise(attempt: Attempt, calls: ToolCalls, heard: () => void): Supervision {
  const { run, agent, signal } = attempt;
  const { writer } = run;

  /** A worker that has been given up changes nothing, and one that has not can act on nothing before it is in the journal. */
  const guarded =
    <Params, Result>(handle: (params: Params) => Result | Promise<Result>, isInert?: (result: Result) => boolean) =>
    async (params: Params): Promise<Result> => {
      signal.throwIfAborted();
      heard();
      const result = await handle(params);
      if (!isInert?.(result)) await writer.written();
      return result;
    };

  /** A worker does not wait for a call's end to be recorded, which may take a checkpoint. Its next step does. */
  const afterEnds = <Params, Result>(handle: (params: Params) => Result | Promise<Result>) =>
    guarded((params: Params) => calls.afterEnds(() => handle(params)));

  const refresher = new Refresher(attempt);
  const grant: Supervision["startModel"] = async (request) => {
    const given = await startModel(attempt, request);
    refresher.noteRequest(given);
    return given;
  };

  const next: Supervision["next"] = afterEnds(async ({ tokens, floor, withGrant }) => {
    const step = await nextStep(attempt, { tokens, floor });
    if (step.kind !== "reply" || !withGrant || signal.aborted) return step;
    return {
      ...step,
      grant: await grant({
        purpose: "reply",
        estimate: tokens + tokensIn(JSON.stringify(step.messages).length),
      }),
    };
  });

  return {
    next: (context) => (signal.aborted ? Promise.resolve({ kind: "stop" }) : next(context)),
    startModel: afterEnds(grant),
    endModel: guarded((ending) => endModel(attempt, ending)),
    dropModel: guarded((ending) => dropModel(attempt, ending)),
    startRefresh: guarded(
      (request) => refresher.start(request),
      (given) => !given,
    ),
    endRefresh: guarded((ending) => refresher.end(ending)),
    queueMoved: guarded(({ span }) => run.load.msSinceQueueMoved(span)),
    endHooks: afterEnds(({ moment, verdict }) => endHooks(attempt, moment, verdict)),
    keepVariables: guarded(({ variables }) => {
      keepVariables(run, agent, variables);
      if (attempt.definition.runtime) writer.warnOnce({ agent: agent.id, message: TOO_LATE });
      return { variables: sessionVariablesOf(run, agent), secrets: run.settings.secrets };
    }),
    compacted: guarded((compaction) => writer.record({ type: "agent.compacted", agent: agent.id, ...compaction })),
    startTool: afterEnds((call) => calls.start(call)),
    recordChanges: guarded(({ span, ...scope }) => calls.recordChanges(span, scope)),
    endTool: guarded((ending) => calls.end(ending)),
    startJob: guarded((job) => calls.startJob(job)),
    ...run.jobs.methodsFor(agent.id),
    createChild: guarded(({ span, args }) => calls.createChild(span, args)),
    serve: guarded(({ span, args }) => calls.serve(span, args)),
    approve: guarded(({ span, ...approval }) => calls.approve(span, approval)),
    lockFile: guarded(({ span, path }) => calls.lockFile(span, path)),
    lookUpServer: guarded(({ server }) => run.mcpStarts.lookUp(server, signal)),
    shareServer: guarded(({ server, start }) => run.mcpStarts.share(server, start)),
    fail: guarded((failure) => void recover(run, agent, failure)),
    heartbeat: async () => {
      if (!signal.aborted) heard();
    },
    stream: guarded(({ span, text }) => {
      if (agent.modelRequest?.span === span || agent.tools.has(span)) run.streams.add(agent.id, span, text);
      noteProgress(run, span);
    }),
    processStarted: guarded(({ pid, since }) =>
      writer.record({ type: "process.started", agent: agent.id, pid, since }),
    ),
    warn: guarded(({ message, server }) => writer.warnOnce({ agent: agent.id, message, server })),
  };
}
