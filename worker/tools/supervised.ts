import { Type } from "typebox";
import type { Assignment } from "../../protocol/assignment.ts";
import { AgentsArguments, DelegateArguments, rosterOf } from "../../protocol/delegation.ts";
import type { Supervisor } from "../supervisor.ts";
import type { Tool } from "./tool.ts";

/** The tools that the supervisor runs. It applies each call once, so all are replay-safe, and a wait is no timeout. */
export function supervisedTools({ delegates }: Assignment, supervisor: Supervisor): Tool[] {
  const roster = rosterOf(delegates);
  return [
    {
      name: "delegate",
      description: roster
        ? `Give a task to a new child agent, and get its answer. Agents:${roster}`
        : "Not available: you are at the limit of depth.",
      parameters: DelegateArguments,
    },
    {
      name: "agents",
      description:
        "Manage the agents below you. list them; wait for one, or for all; send one a message, which steers it or continues it after its end; abort one; merge its worktree into your files.",
      parameters: AgentsArguments,
    },
    {
      name: "ask",
      description: "Ask the person a question, when only they can know.",
      parameters: Type.Object({ question: Type.String({ minLength: 1 }) }),
    },
  ].map((declaration) => ({
    ...declaration,
    replaySafe: true,
    timeoutMs: () => null,
    execute: (args, { span }) => supervisor.request("serve", { span, args: args as Record<string, unknown> }),
  }));
}
