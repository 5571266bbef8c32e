import { isDeepStrictEqual } from "node:util";
import type { AgentState } from "../../../state/state.ts";
import { definitionOf } from "../../settings/agents/definition.ts";
import type { Run } from "../run.ts";
import { permissionsOf } from "./permissions.ts";
import { effortOf, modelOf } from "./profile.ts";
import { type Prompt, promptFor } from "./prompt.ts";

const FORK =
  "You are a fork, and your system prompt is that of the agent you were forked from. Where the two differ, go by this:";
const FORK_OF_FORK =
  "You are a fork of a fork. What that one was told of its role, folder and schema is not for you. Go by your system prompt:";

/**
 * An agent's prompt. A cache serves a fork its origin's conversation only behind the same tools and system prompt. So a
 * fork with the same model and tools keeps that prompt, and is told in a message, its `forkNote`, what its own would add.
 */
export function promptOrOrigins(run: Run, agent: AgentState): Prompt & { forkNote?: string } {
  const { parent } = agent;
  const own: Prompt & { forkNote?: string } = promptFor(run, agent);
  // It inherits its origin's note with the conversation, and that note outranks a system prompt.
  if (agent.isFork && parent?.isFork) own.forkNote = FORK_OF_FORK + own.ownSystem;
  // An agent that was chosen by name was chosen for its own prompt, and a schema in the origin's is not the fork's.
  const mayShare = agent.isFork && parent && !parent.schema && [parent.name, "general"].includes(agent.name);
  if (!mayShare || definitionOf(run.settings, agent.name).runtime) return own;
  const origins = promptOrOrigins(run, parent);
  if (!isDeepStrictEqual(basisOf(run, agent, own), basisOf(run, parent, origins))) return own;
  const { system, ownSystem, sharedParts } = origins;
  const added = own.sharedParts.filter((part) => !sharedParts.includes(part));
  return { ...own, system, ownSystem, sharedParts, forkNote: [FORK, ...added].join("\n\n") + own.ownSystem };
}

/** What else a cache is kept by. */
function basisOf({ settings, writer }: Run, agent: AgentState, { delegates, unlisted }: Prompt) {
  const definition = definitionOf(settings, agent.name);
  return [
    modelOf({ settings, writer }, agent).name,
    agent.chosenEffort ?? effortOf(writer.state, agent, definition),
    permissionsOf(settings, agent, definition).tools,
    delegates,
    unlisted.map(({ name }) => name),
  ];
}
