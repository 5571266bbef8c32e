import { createInterface } from "node:readline";

// One start or resume of a run, as its events and its exit. `brood` starts the command with some arguments.

const MAX_ANSWERS = 5;

const isRunEnd = ({ type }) => type === "run.ended";
/** Whether a start that ended so, or with no end, did not come to that by itself. */
const wasStopped = ({ type, cause, message = "" } = {}) =>
  type !== "run.ended" || ["signal", "crash"].includes(cause) || message.includes("workflow's process was killed");
export const eventsOf = (program, take) =>
  createInterface(program.child.stdout).on("line", (line) => line.endsWith("}") && take(JSON.parse(line)));

export function inForeground(brood, args) {
  const program = brood(...args, "--json");
  return {
    onEvent: (take) => eventsOf(program, take),
    exited: program.exited.then((exit) => ({ ...exit, wasStopped: wasStopped(program.events().at(-1)) })),
  };
}

/**
 * A detached run waits for approvals, and each is given. `after` is the last event of the starts before this one.
 * `unanswered` holds the requests whose `brood answer` said that it failed, as it does when the supervisor dies under it.
 */
export async function detached(brood, args, after, unanswered) {
  const started = await brood(...args, "--detach").exited;
  const follower = brood("events", "--follow");
  const answer = async (request) => {
    const { status } = await brood("answer", "last", request, "allow").exited;
    if (status === 0) unanswered.delete(request);
    else unanswered.add(request);
  };
  const answers = Array.from(unanswered, answer);
  eventsOf(follower, ({ seq, type, request }) => {
    if (seq > after && type === "request.opened") answers.push(answer(request));
    if (type === "request.closed") unanswered.delete(request);
  });
  const exited = follower.exited.then(async () => {
    await Promise.all(answers);
    const last = follower.events().at(-1);
    const status = last?.status === "succeeded" ? 0 : 1;
    return {
      status,
      stderr: `${started.stderr}${last?.message}`,
      wasStopped: started.status === 0 && wasStopped(last),
    };
  });
  const onEvent = (take) => eventsOf(follower, (event) => event.seq > after && take(event));
  return { onEvent, exited };
}

/**
 * A run that nobody resumes, seen through one `brood events --follow`. Resolves to the function that gives each of its
 * starts in turn. One has exited when the next begins, or when that command does.
 */
export async function keptAlive(brood, args) {
  const started = await brood(...args, "--keep-alive").exited;
  const follower = brood("events", "--follow");
  const newStart = () => ({ events: [], takers: [], exit: Promise.withResolvers() });
  const starts = [newStart()];
  const open = new Set();
  const answers = [];
  // An answer fails when the supervisor dies under it.
  const answer = async (request) => {
    for (let tries = 0; tries < MAX_ANSWERS && open.has(request); tries++)
      if ((await brood("answer", "last", request, "allow").exited).status === 0) return;
  };
  eventsOf(follower, (event) => {
    const { seq, type, request } = event;
    if (type === "run.started" && seq > 1) {
      const { events, exit } = starts.at(-1);
      exit.resolve({ isResumed: true, wasStopped: events.findLast(isRunEnd).cause === "crash" });
      starts.push(newStart());
    }
    if (type === "request.closed") open.delete(request);
    if (type === "request.opened" && open.add(request)) answers.push(answer(request));
    starts.at(-1).events.push(event);
    for (const take of starts.at(-1).takers) take(event);
  });
  void follower.exited.then(async () => {
    await Promise.allSettled(answers);
    const { events, exit } = starts.at(-1);
    const { status } = events.findLast(isRunEnd) ?? {};
    exit.resolve({ status: status === "succeeded" ? 0 : 1, stderr: started.stderr + JSON.stringify(events.at(-1)) });
  });
  let given = 0;
  return () => {
    const { events, takers, exit } = starts[given++];
    const onEvent = (take) => {
      for (const event of events) take(event);
      takers.push(take);
    };
    return { onEvent, exited: exit.promise };
  };
}
