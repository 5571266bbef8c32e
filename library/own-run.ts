import { addAbortListener } from "node:events";
import { resolve } from "node:path";
import type { Runs } from "../orchestrator/runs/runs.ts";
import type { StartRequest } from "../orchestrator/runs/start-request.ts";
import type { Plan } from "../protocol/plan.ts";
import { realPath } from "../system/real-path.ts";
import { activeTrace } from "./active-trace.ts";
import { controlsOf } from "./controls.ts";
import { eventsFrom, nextPage } from "./event-pages.ts";
import { checkOptions, copyEnv } from "./options.ts";
import { forwardToProgram } from "./requests.ts";
import type { OwnRun, ResumeOptions, StartOptions } from "./run.ts";
import { findRun, openService, warn } from "./service.ts";
import { suspendRun } from "./suspend.ts";
import { workOf } from "./work.ts";

export async function start(options: StartOptions): Promise<OwnRun> {
  checkOptions("start", options);
  const { task, workflow, settings, agent, readOnly, pool } = options;
  const cwd = realPath(resolve(options.cwd ?? "."));
  const plan: Plan =
    workflow === undefined ? { kind: "task", task } : { kind: "workflow", file: resolve(cwd, workflow), task };
  const flags = { settings, agent, readOnly };
  return own(openService(settings, cwd), { kind: "new", plan, cwd, flags, pool, outer: activeTrace() }, options);
}

export async function resume(id: string, options: ResumeOptions): Promise<OwnRun> {
  checkOptions("resume", options);
  const { settings, env, onRequest, signal, ...choices } = options;
  const runs = openService(settings);
  return own(runs, { kind: "resume", run: await findRun(runs, id), flags: { settings }, ...choices }, options);
}

async function own(runs: Runs, request: StartRequest, { env, onRequest, signal }: ResumeOptions): Promise<OwnRun> {
  signal?.throwIfAborted();
  const supervised = await runs.start(
    {
      ...request,
      commandEnv: env && copyEnv(env),
      interactive: onRequest !== undefined,
    },
    signal,
  );
  const { id, view } = supervised;
  const controls = controlsOf(view.command);
  // The run may be ending by itself already.
  const listener = signal && addAbortListener(signal, () => void controls.abort().catch(() => {}));
  const forwarded = forwardToProgram(supervised, onRequest);
  let lastSeq = Number.POSITIVE_INFINITY;

  const outcome = supervised.outcome
    .then((ended) => {
      lastSeq = ended.seq;
      return ended;
    })
    .finally(async () => {
      listener?.[Symbol.dispose]();
      const [warning] = await Promise.all([supervised.exported, forwarded]);
      if (warning) warn(warning);
      view.close();
    });
  outcome.catch(() => {}); // A program need not look at it.

  /** The supervisor's own view hears of events at once, but is closed at the end. A later resume is not this run's. */
  async function pageAfter(seq: number) {
    let page = await nextPage(view, seq);
    if (page.length === 0 && seq < lastSeq) page = await runs.withView(id, (later) => nextPage(later, seq));
    return page.filter((event) => event.seq <= lastSeq);
  }

  return {
    id,
    events: () => eventsFrom(pageAfter),
    outcome,
    ...controls,
    ...workOf(view),
    suspend: (options) => suspendRun(supervised, options),
  };
}
