import type { TSchema } from "typebox";
import type { Assignment } from "../../protocol/assignment.ts";
import { guardedPatch } from "../../protocol/changes.ts";
import {
  AgentsArguments,
  AskArguments,
  DelegateArguments,
  isWait,
  rosterOf,
  TodoArguments,
} from "../../protocol/delegation.ts";
import { JobsArguments } from "../../protocol/jobs.ts";
import type { Supervisor } from "../supervisor.ts";
import { type Tool, tool } from "./tool.ts";

/** The tools that the supervisor runs. It applies each call once, so all are replay-safe, and a wait is no timeout. */
export function supervisedTools({ delegates, unlisted }: Assignment, supervisor: Supervisor): Tool[] {
  const more = unlisted.filter(({ kind }) => kind === "agent").length;
  const roster = rosterOf(delegates) + (more > 0 ? `\n${more} more are not listed. Find them with tool_search.` : "");
  const served = (name: string, kind: Tool["kind"], description: string, parameters: TSchema) =>
    tool({
      name,
      kind,
      description,
      parameters,
      replaySafe: true,
      timeoutMs: () => null,
      async execute(given, { span, stepAside, maySearch }) {
        const args = given as Record<string, unknown>;
        if (isWait({ tool: name, args })) {
          // A worktree starts from the files as they are before the later calls.
          if (name === "delegate") await supervisor.rpc("createChild", { span, args });
          stepAside();
        }
        const { patches = [], ...result } = await supervisor.rpc("serve", { span, args });
        const shown = patches.map(({ path, text }) => (maySearch(path) ? text : guardedPatch(path)));
        return { ...result, text: [result.text, shown.join("")].filter(Boolean).join("\n\n") };
      },
    });
  return [
    served(
      "delegate",
      "delegate",
      roster
        ? `Give a task to a new child agent, and get its answer. Your later calls do not wait for it. Agents:${roster}`
        : "Not available: you are at the limit of depth.",
      DelegateArguments,
    ),
    served(
      "agents",
      "alone",
      "Manage the agents below you. list them; wait for one, or for all, while your later calls go ahead; send one a message, which steers it or continues it after its end; abort one; diff what it changed; merge its worktree into your files; after a conflict, sync its worktree with your files.",
      AgentsArguments,
    ),
    served(
      "ask",
      "alone",
      "Ask the person, or the agent that gave you your task, what only they can know. Your later calls do not wait for it.",
      AskArguments,
    ),
    served(
      "jobs",
      "alone",
      "Manage your background commands. list them; get one's output; wait for its end, or until new output matches; kill it. Your answer stops those that still run, unless you lead a conversation with a person.",
      JobsArguments,
    ),
    served(
      "todo",
      "alone",
      "Replace your to-do list, which the person sees. For work of several steps.",
      TodoArguments,
    ),
  ];
}
