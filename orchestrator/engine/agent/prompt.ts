import type { Assignment } from "../../../protocol/assignment.ts";
import type { AgentState } from "../../../state/state.ts";
import { definitionOf } from "../../settings/agents/definition.ts";
import type { Run } from "../run.ts";
import { factsForPrompt } from "./facts.ts";
import { AgentInstructions } from "./instructions.ts";
import { listingsFor } from "./listings.ts";
import { permissionsOf } from "./permissions.ts";
import { whereOf } from "./profile.ts";

const DELEGATION = `Delegating pays for work that is independent of yours, or whose details would crowd your context. A child must read again what you know, so do small things yourself. \
Several delegate calls in one reply run side by side: give them different files. \
A child sees nothing of your conversation, so write a task that stands alone: the goal, the paths and facts it needs, \
what it must leave untouched, and what to report. Check what matters in its answer before you rely on it. \
If you hear from a child after you have answered, give your whole answer again.`;

const CHILD = "Another agent gave you this task, and sees only your last message. Put all that it needs there.";

const WORKTREE =
  "You work in a git worktree, a copy of the project. Change files only there, also where your task names the original's paths. HEAD may be a commit of the original's uncommitted files: leave that commit as it is. No merge brings files that git ignores, or changes inside submodules.";

const SANDBOX =
  "Commands are sandboxed: write only in the project and $TMPDIR. What a command starts with & ends with it, and no command reaches the ports of another.";

export interface Prompt extends Pick<Assignment, "system" | "ownSystem" | "delegates" | "unlisted"> {
  /** The rest of `system`. */
  sharedParts: string[];
}

/** All that an agent is told before its task. It is the same bytes at each attempt, and for siblings up to `ownSystem`. */
export function promptFor(run: Run, agent: AgentState): Prompt {
  const { writer, settings } = run;
  const { sandbox } = settings;
  const [definition, where] = [definitionOf(settings, agent.name), whereOf(run, agent)];
  const { delegates, rules, tools } = permissionsOf(settings, agent, definition, writer.paths.output);
  const { sections, ...lists } = listingsFor(run, agent, definition, { delegates, tools, where });
  const present = (parts: (string | false | null | undefined)[]) => parts.flatMap((part) => writer.redact(part || []));
  const sharedParts = present([
    definition.prompt,
    agent.parent && CHILD,
    delegates.length > 0 && DELEGATION,
    ...new AgentInstructions(run, agent, definition, rules, where).forPrompt(),
    ...sections,
    sandbox && `${SANDBOX} Hosts that can be reached: ${sandbox.network.join(", ") || "none"}.`,
    factsForPrompt(writer.state, agent, definition),
    where.copies.own && WORKTREE,
  ]);
  const ownParts = present([
    `Working folder: ${where.cwd}`,
    agent.schema && `Your last message must be JSON alone, and fit this JSON Schema:\n${JSON.stringify(agent.schema)}`,
  ]);
  const ownSystem = ["", ...ownParts].join("\n\n");
  return { system: sharedParts.join("\n\n") + ownSystem, ownSystem, sharedParts, ...lists };
}
