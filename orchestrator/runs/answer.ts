import { limitResult } from "../../protocol/result-limit.ts";
import type { EventSource } from "../../state/event-source.ts";
import { RunReader } from "../../state/reader.ts";
import { receiptOf } from "../../state/receipt.ts";
import type { RunState } from "../../state/state.ts";
import { describeWork, withEarlierAnswers } from "../engine/delegation/report.ts";
import type { RunPaths } from "../store/folders.ts";
import { type ServiceContext, withJournal } from "./context.ts";
import { secretsFor } from "./offline.ts";

/** What a parent is told of a child, for a client to which a whole run is one agent. */
export function answerForModel(source: EventSource, run: RunState, paths: RunPaths) {
  const {
    id,
    ended,
    topLevel: [lead],
  } = run;
  const whole =
    ended?.status !== "succeeded" ? "" : lead?.ended ? withEarlierAnswers(lead.ended) : (ended.result ?? "");
  const receipt = lead?.ended && receiptOf(run, lead.ended, (agent) => source.read({ agent }));
  return {
    // It comes from the journal, which holds no key.
    answer: limitResult(whole, { outputFolder: paths.output, secrets: {} }),
    work: [receipt, lead?.worktree && describeWork(lead.worktree, id)].filter(Boolean).join("\n\n"),
  };
}

export async function limitForModel(context: ServiceContext, id: string, text: string): Promise<string> {
  const { run } = await withJournal(context, id, (journal) => new RunReader(journal).read());
  const [paths, secrets] = await Promise.all([context.store.pathsOf(id), secretsFor(run, context.env)]);
  return limitResult(text, { outputFolder: paths.output, secrets });
}
