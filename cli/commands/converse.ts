import { printProgress } from "../../dashboard/plain.ts";
import { showConversation } from "../../dashboard/terminal/show.tsx";
import type { Flags } from "../../protocol/plan.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { Talk } from "../conversation/talk.ts";
import { EXIT } from "../exit.ts";
import { tellEnd } from "../output/digest.ts";
import { canDrawOn, neverWaitForTerminal, tell, warn } from "../output/print.ts";
import { printResults } from "../output/results.ts";
import { exitStatusOf } from "../output/verdict.ts";
import type { Invocation } from "../program.ts";
import { catchSignals } from "../signals.ts";

interface Reopening {
  continue?: boolean;
  /** With no run, the person picks one. */
  resume?: string | true;
}

/** `brood` alone: the dashboard with a prompt, in which each message continues the lead of one run. */
export async function converse({ cwd, options }: Invocation<Flags & Reopening>): Promise<number> {
  const { continue: isContinued, resume, ...flags } = options;
  if (!process.stdin.isTTY || !canDrawOn(process.stderr)) {
    const instead = isContinued || resume ? 'brood resume RUN --message "TEXT"' : 'brood run "TASK"';
    throw new UsageError(`A conversation needs a terminal. Elsewhere use ${instead}.`);
  }
  const talk = new Talk(cwd, flags);
  const notes = await reopen(talk, options);
  neverWaitForTerminal();
  const close = new AbortController();
  const quit = () => close.abort();
  const shown = showConversation({
    out: process.stderr,
    signal: close.signal,
    conversation: talk,
    notes,
    withPicker: resume === true,
    interrupt: () => talk.suspend() || quit(),
    quit,
  }).catch(async (error) => {
    warn(`The dashboard failed (${messageOf(error)}).`);
    const { started } = talk.thread;
    if (started) await printProgress(started.view, started.after, process.stderr, close.signal);
  });
  const outcome = shown.then(() => talk.end());
  catchSignals(async () => quit()).suspend({
    outcome,
    suspend(why) {
      talk.suspend(why);
      quit();
    },
  });

  const stopped = await outcome;
  const status = await tellOutcome(talk);
  for (const line of [...stopped, ...(await describeWayBack(talk))]) tell(line);
  return status;
}

async function reopen(talk: Talk, { continue: isContinued, resume }: Reopening): Promise<string[]> {
  if (isContinued && resume !== undefined)
    throw new UsageError("--continue opens the last conversation, and --resume a chosen one. Give one of them.");
  if (typeof resume === "string") return talk.open(resume);
  if (!isContinued && !resume) return [];
  const [last] = await talk.list();
  if (!last) throw new UsageError("This project has had no conversation yet. `brood` alone begins one.");
  return isContinued ? talk.open(last.run) : [];
}

/** Only of what was done since the conversation was opened. Resolves to the exit status. */
async function tellOutcome({ thread: { started }, hasFreshOutcome }: Talk): Promise<number> {
  if (!started) return EXIT.succeeded;
  const ended = await started.outcome;
  if (hasFreshOutcome) await printResults(started.view, { json: false, after: started.after });
  const warning = await started.exported;
  if (warning) warn(warning);
  if (!hasFreshOutcome) return EXIT.succeeded;
  await tellEnd(ended, started.summarizeWork());
  return exitStatusOf(ended);
}

async function describeWayBack(talk: Talk): Promise<string[]> {
  if (!talk.view) return [];
  const { id } = talk.view;
  const isLast = (await talk.thread.runs.stored({ here: true, local: true }))[0]?.id === id;
  return [`To continue the conversation: brood ${isLast ? "--continue" : `--resume ${id}`}`];
}
