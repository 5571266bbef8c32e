import { callsOf } from "../../protocol/conversation.ts";
import type { Flags, Plan } from "../../protocol/plan.ts";
import { conversationOf, forkOf } from "../../state/conversation.ts";
import { fold } from "../../state/fold.ts";
import { UsageError } from "../../system/errors.ts";
import type { Kept } from "../settings/settings.ts";
import type { Journal } from "../store/journal.ts";
import { keptBy } from "./kept.ts";

const UNFINISHED =
  "This call was interrupted: the conversation was forked before it ended. Its outcome is unknown, and no earlier child can be reached.";

interface Fork {
  plan: Plan;
  cwd: string;
  flags: Flags;
  kept: Kept;
}

/** What a new run needs to go on from the lead's conversation as it stood at the event `at`. */
export function forkAt(journal: Journal, at: number, hasMessage: boolean, given: Flags): Fork {
  const state = fold(journal.read());
  const { id, plan, seq, started, topLevel } = state;
  if (plan.kind !== "task") throw new UsageError(`Run ${id} is a ${plan.kind}, which has no lead to fork.`);
  if (!Number.isInteger(at) || at < 1 || at > seq)
    throw new UsageError(`Run ${id} has the events 1 to ${seq}, and no ${at}. \`brood events ${id}\` lists them.`);
  const history = forkOf(conversationOf(journal.read({ agent: "1" }).filter((event) => event.seq <= at)), UNFINISHED);
  const last = history.at(-1);
  if (!hasMessage && last?.role === "assistant" && callsOf(last).length === 0) {
    throw new UsageError(`At event ${at} the lead had answered. Give the fork a --message, or an earlier --at.`);
  }
  return {
    plan: { kind: "task", task: plan.task, history },
    cwd: started.cwd,
    kept: keptBy(state, given),
    flags: { ...started.flags, agent: topLevel[0]?.name },
  };
}
