import type { AgentRow, RunSheet } from "../../dashboard/components/sheet.ts";
import { readSteps } from "../../dashboard/digest/steps.ts";
import { type Filter, MAX_STEPS, type RunScreen, type StepWindow } from "../../dashboard/web/api.ts";
import { resumeOffer } from "../../state/offers.ts";
import { endOf, isLive, NO_OUTPUT, type RunSnapshot } from "../../state/snapshot.ts";
import { findAgent } from "../../state/tree.ts";
import { KeptOutputs } from "./kept-outputs.ts";
import { type OpenRun, ticks } from "./open-run.ts";

/** With no event, a live run's times and latest lines are sent this often. */
const REFRESH_MS = 500;
/** What is in no event is looked up only at every so many ticks. */
const SLOW_TICKS = 40;

interface RunRequest {
  agents: Filter;
  conversation?: StepWindow & { agent: string; trouble?: boolean };
}

export async function* followRun(open: OpenRun, request: RunRequest, signal: AbortSignal): AsyncGenerator<RunScreen> {
  const { runs, view, reader, digest } = open;
  const { q, trouble } = request.agents;
  const about = request.conversation;
  const kept = new KeptOutputs(runs, view);
  if (about) await kept.load();
  let sheet: RunSheet | undefined;
  let steps: Pick<RunScreen, `step ${number}`> = {};
  let elsewhere: RunScreen["elsewhere"] = { unmerged: [], landed: [] };
  let undelivered: string[] = [];
  const lookUp = async () => {
    undelivered = await runs.undelivered(view.id);
  };
  const seen = { run: "", agent: "", changes: -1 };
  for await (const tick of ticks(signal)) {
    if (tick % SLOW_TICKS === 0 && !view.pool) {
      await runs.find(view.id); // An open journal can still be read once its run has been pruned.
      await lookUp();
    }
    // The page must go on while the pool's database is away, of which the view tells.
    if (tick % SLOW_TICKS === 0 && view.pool && !view.pool().outage) lookUp().catch(() => {});
    const liveOutput = isLive(reader.read()) ? await view.liveOutput(about?.agent) : NO_OUTPUT;
    if (digest.changesSeq !== seen.changes && !view.pool?.().outage) {
      seen.changes = digest.changesSeq;
      const { unmerged, landed } = await runs.findLeftOut(reader.snapshot().run);
      elsewhere = { unmerged: unmerged.map(({ agent }) => agent), landed: landed.map(({ agent }) => agent) };
    }
    reader.read();
    const snapshot = reader.snapshot(liveOutput);

    const clock = isLive(snapshot) && Math.floor(performance.now() / REFRESH_MS);
    const run = [snapshot.run.seq, snapshot.supervised, snapshot.hasWatchdog, clock, standingOf(snapshot)].join();
    if (!sheet || run !== seen.run) sheet = digest.sheet(snapshot, "page", { text: q, trouble });
    seen.run = run;
    const screen = {
      ...sheet,
      elsewhere,
      undelivered,
      resume: endOf(snapshot) && resumeOffer(snapshot.run),
    };
    if (!about) {
      yield screen;
      continue;
    }

    const conversation = conversationOf(open, snapshot, about);
    const agent = [conversation.agent.seq, isLive(snapshot), conversation.seqs, kept.loads].join();
    if (agent !== seen.agent) {
      const read = readSteps({ source: view, digest, snapshot, readKept: kept.read }, about.agent, conversation.seqs);
      steps = Object.fromEntries(Array.from(read, (step) => [`step ${step.seq}`, step]));
    }
    seen.agent = agent;
    yield {
      ...screen,
      ...steps,
      conversation,
      live: { tails: liveOutput.tails, jobs: liveOutput.jobs },
    };
  }
}

const standingOf = ({ pool }: RunSnapshot) => pool && JSON.stringify({ ...pool, standIn: undefined });

function conversationOf({ digest }: OpenRun, snapshot: RunSnapshot, about: Required<RunRequest>["conversation"]) {
  const { at = Number.POSITIVE_INFINITY, before, after } = about;
  const agent = findAgent(snapshot.run, about.agent);
  const { id, inbox, todos } = agent;
  const all = about.trouble ? digest.troubleSeqs(id) : digest.stepSeqs(id);
  const middle = all.findLastIndex((seq) => seq < at) + 1;
  const start = Math.max(0, middle - before);
  const seqs = all.slice(start, Math.min(middle + after, start + MAX_STEPS));
  return {
    agent: digest.row(snapshot, id) as AgentRow,
    isOver: (agent.pendingOutcome ?? agent.ended) !== undefined,
    seqs,
    earlier: start,
    later: all.length - start - seqs.length,
    unread: inbox.flatMap((letter) => (letter.from === "person" ? letter.text : [])),
    todos,
  };
}
