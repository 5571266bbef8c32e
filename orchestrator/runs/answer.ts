import { limitResult } from "../../protocol/result-limit.ts";
import type { RunState } from "../../state/state.ts";
import { describeWork, withEarlierAnswers } from "../engine/delegation/report.ts";
import type { RunPaths } from "../store/folders.ts";

/** What a parent is told of a child, for a client to which a whole run is one agent. */
export function answerForModel({ id, ended, topLevel: [lead] }: RunState, paths: RunPaths) {
  const whole =
    ended?.status !== "succeeded" ? "" : lead?.ended ? withEarlierAnswers(lead.ended) : (ended.result ?? "");
  return {
    // It comes from the journal, which holds no key.
    answer: limitResult(whole, { outputFolder: paths.output, secrets: {} }),
    work: lead?.worktree ? describeWork(lead.worktree, id) : "",
  };
}
