import { limitResult } from "../../protocol/result-limit.ts";
import type { EventSource } from "../../state/event-source.ts";
import { receiptOf } from "../../state/receipt.ts";
import type { RunState } from "../../state/state.ts";
import { describeWork, withEarlierAnswers } from "../engine/delegation/report.ts";
import type { RunPaths } from "../store/folders.ts";
import type { ServiceContext } from "./context.ts";
import { secretsFor } from "./secrets.ts";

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

export async function limitForModel(context: ServiceContext, run: RunState, text: string): Promise<string> {
  const [paths, secrets] = await Promise.all([context.store.pathsOf(run.id), secretsFor(context, run)]);
  return limitResult(text, { outputFolder: paths.output, secrets });
}
