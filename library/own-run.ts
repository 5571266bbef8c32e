import { addAbortListener } from "node:events";
import { resolve } from "node:path";
import { launch, relaunch, type SupervisedRun } from "../orchestrator/runs/start.ts";
import type { Plan } from "../protocol/plan.ts";
import { realPath } from "../system/real-path.ts";
import { activeTrace } from "./active-trace.ts";
import { controlsOf } from "./controls.ts";
import { checkOptions } from "./options.ts";
import { eventsFrom, nextPage, storedRun, withView } from "./reading.ts";
import { attend, warn } from "./requests.ts";
import type { OwnRun, ResumeOptions, StartOptions } from "./run.ts";

export async function start(options: StartOptions): Promise<OwnRun> {
  checkOptions("start", options);
  const { task, workflow, settings, agent, readOnly } = options;
  const cwd = realPath(resolve(options.cwd ?? "."));
  const plan: Plan =
    workflow === undefined ? { kind: "task", task } : { kind: "workflow", file: resolve(cwd, workflow), task };
  const flags = { settings, agent, readOnly };
  return own(await launch(plan, { ...surroundings(options), cwd, flags, outer: activeTrace() }), options);
}

export async function resume(id: string, options: ResumeOptions): Promise<OwnRun> {
  checkOptions("resume", options);
  const { settings, message } = options;
  return own(await relaunch(storedRun(id), { ...surroundings(options), flags: { settings }, message }), options);
}

function surroundings({ onRequest, signal }: ResumeOptions) {
  signal?.throwIfAborted();
  return { env: { ...process.env }, interactive: onRequest !== undefined };
}

function own(supervised: SupervisedRun, { onRequest, signal }: ResumeOptions): OwnRun {
  const { stored, view } = supervised;
  const controls = controlsOf(view.command);
  // The run may be ending by itself already.
  const listener = signal && addAbortListener(signal, () => void controls.abort().catch(() => {}));
  const interactive = attend(supervised, onRequest);
  let lastSeq = Number.POSITIVE_INFINITY;

  const outcome = supervised.outcome
    .then((ended) => {
      lastSeq = ended.seq;
      return ended;
    })
    .finally(async () => {
      listener?.[Symbol.dispose]();
      const [warning] = await Promise.all([supervised.exported, interactive]);
      if (warning) warn(warning);
      view.close();
    });
  outcome.catch(() => {}); // A program need not look at it.

  /** The supervisor's own view hears of events at once, but is closed at the end. A later resume is not this run's. */
  async function pageAfter(seq: number) {
    let page = await nextPage(view, seq);
    if (page.length === 0 && seq < lastSeq) page = await withView(stored, (later) => nextPage(later, seq));
    return page.filter((event) => event.seq <= lastSeq);
  }

  return {
    id: view.id,
    events: () => eventsFrom(pageAfter),
    outcome,
    ...controls,
    suspend: () => supervised.suspend("user"),
  };
}
