import { once } from "node:events";
import { Socket } from "node:net";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { createJiti } from "jiti";
import type { Workflow, WorkflowStep, WorkflowStepResult } from "../../../protocol/workflow.ts";
import { messageOf, UsageError } from "../../../system/errors.ts";
import { dispatch, Peer } from "../../../system/rpc.ts";
import type { Outcome } from "./outcome.ts";
import type { StepEnd, StepMethods, WorkflowMethods } from "./workflow-process.ts";

// The entry of the process that `workflow-process.ts` starts. The user's code runs here.

const SMALLEST = 'export default async ({ task, delegate }) => (await delegate({ key: "only", task })).result;';

/** How long what a workflow has left behind, such as a file that is being written, may take once it has ended. */
const DRAIN_MS = 2000;

// Node would queue what a full pipe does not take, without a limit, and lose it when this process is ended.
for (const stream of [process.stdout, process.stderr]) Reflect.get(stream, "_handle")?.setBlocking(true);

const channel = new Socket({ fd: 3 });
/** The keys of the calls that have not settled. */
const atWork = new Set<{ key: unknown }>();
/** What each error that `delegate` has thrown makes of the run. */
const failures = new WeakMap<object, Outcome>();
/** Rejections by such an error that nothing has handled. The workflow may yet come to them. */
const unseen = new Map<Promise<unknown>, Outcome>();
const stray = Promise.withResolvers<Outcome>();
let hasEnded = false;
let isAskedIfIdle = false;
/** The supervisor has its answer, and ends this process when it is ready. */
let isAnswered = false;

const failed = (message: string): Outcome => ({ status: "failed", message });
const failureBy = (error: unknown) => failures.get(Object(error)) ?? failed(`The workflow threw: ${messageOf(error)}`);

process.on("uncaughtException", (error) => stray.resolve(failureBy(error)));
process.on("unhandledRejection", (error, promise) =>
  failures.has(Object(error)) ? unseen.set(promise, failureBy(error)) : stray.resolve(failureBy(error)),
);
process.on("rejectionHandled", (promise) => unseen.delete(promise));

/** While no step is at work the channel does not keep this process alive, so Node tells when nothing else does. */
const holdChannel = () => (isAnswered || (atWork.size > 0 && !isAskedIfIdle) ? channel.ref() : channel.unref());

async function load(file: string): Promise<Workflow> {
  // Compiled code would be cached in the project, where a sandboxed command could change it.
  const workflow = await createJiti(file, { moduleCache: false, fsCache: false })
    .import(file, { default: true })
    .catch((error) => {
      throw new UsageError(`The workflow ${file} does not load: ${messageOf(error)}`);
    });
  if (typeof workflow === "function") return workflow as Workflow;
  throw new UsageError(`The workflow ${file} has no function as its default export. The smallest is:\n\n  ${SMALLEST}`);
}

async function delegate(step: WorkflowStep): Promise<WorkflowStepResult> {
  const call = { key: step?.key };
  if (hasEnded) {
    stray.resolve(failed(`The workflow returned before it came to its step "${call.key}". Await every step.`));
    await peer.closed; // This process exits then, before the workflow can act on the step.
  }
  atWork.add(call);
  holdChannel();
  let end: StepEnd;
  try {
    end = await peer.rpc("delegate", step);
  } catch (error) {
    failures.set(Object(error), failed(`A step was refused: ${messageOf(error)}`));
    throw error;
  } finally {
    atWork.delete(call);
    holdChannel();
  }
  const { status, cause, result, agent } = end;
  if (status === "succeeded") return end;
  const message = `The step "${call.key}" ${status === "failed" ? "failed" : "was aborted"}: ${result}`;
  const error = Object.assign(new Error(message), end);
  failures.set(error, { status: "failed", cause, message, failedStep: agent });
  throw error;
}

async function callWorkflow(file: string, task: string): Promise<Outcome> {
  const result = await (await load(file))({ task, delegate });
  await nextTurn(); // Node tells of unhandled rejections at the end of a turn.
  const [left] = atWork;
  if (left) return failed(`The workflow returned while its step "${left.key}" was at work. Await every step.`);
  return firstUnseen() ?? { status: "succeeded", result: typeof result === "string" ? result : JSON.stringify(result) };
}

async function runToEnd(file: string, task: string): Promise<Outcome> {
  const outcome = await Promise.race([callWorkflow(file, task).catch(failureBy), stray.promise, deadlock()]);
  hasEnded = true;
  if (atWork.size > 0) return outcome;
  const late = await Promise.race([stray.promise, drained()]);
  return (outcome.status === "succeeded" && late) || outcome;
}

async function drained(): Promise<undefined> {
  await nextTurn(); // After a deadlock, Node says `beforeExit` again only if it has had more to do.
  const isLate = await Promise.race([
    once(process, "beforeExit").then(() => false),
    sleep(DRAIN_MS, true, { ref: false }),
  ]);
  if (isLate) console.error("The workflow has ended, so a timer, a connection or a process that it left is ended too.");
}

async function deadlock(): Promise<Outcome> {
  do await once(process, "beforeExit");
  while (atWork.size > 0);
  return firstUnseen() ?? failed("The workflow waits for a promise that nothing is left to settle.");
}

const firstUnseen = () => unseen.values().next().value;

function answer<Result>(work: Promise<Result>): Promise<Result> {
  holdChannel();
  return work.finally(() => {
    isAnswered = true;
    holdChannel();
  });
}

const methods: WorkflowMethods = {
  load: async ({ file }) => void (await answer(Promise.race([load(file), deadlock()]))),
  run: ({ file, task }) => answer(runToEnd(file, task)),
  async untilIdle({ limitMs }) {
    isAskedIfIdle = true;
    holdChannel();
    const over = new AbortController();
    const { signal } = over;
    await Promise.race([once(process, "beforeExit", { signal }), sleep(limitMs, undefined, { ref: false, signal })]);
    over.abort();
    isAskedIfIdle = false;
    holdChannel();
  },
};

const peer = new Peer<StepMethods>(channel, (method, params) => dispatch(methods, method, params));
// At once, or the workflow would take the closed channel for the failure of a step, and act on that.
channel.prependListener("close", () => process.exit());
