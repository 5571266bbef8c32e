import type { TodoArguments } from "../../../protocol/delegation.ts";
import type { EventOf } from "../../../protocol/events.ts";
import type { Served } from "../../../protocol/supervision.ts";
import { todoProgressOf } from "../../../state/todo-progress.ts";
import { delegate } from "../delegation/delegate.ts";
import { manageAgents } from "../delegation/manage.ts";
import { ask } from "../delegation/questions.ts";
import type { Attempt } from "./attempt.ts";

/** Runs one of the tools that are the supervisor's own. */
export async function serveCall(attempt: Attempt, call: EventOf<"tool.started">): Promise<Served> {
  switch (call.tool) {
    case "delegate":
      return delegate(attempt, call);
    case "agents":
      return manageAgents(attempt, call);
    case "jobs":
      return (await import("../jobs/manage.ts")).manageJobs(attempt, call);
    case "todo":
      return setTodos(attempt, call.args as TodoArguments);
    default:
      return ask(attempt, call);
  }
}

function setTodos({ run, agent }: Attempt, { items }: TodoArguments): Served {
  run.writer.record({ type: "todo.updated", agent: agent.id, items });
  return { text: `${todoProgressOf(items)?.done ?? 0} of ${items.length} done.` };
}
