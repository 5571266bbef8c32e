import type { Assignment } from "../../../protocol/assignment.ts";
import type { Where } from "../../../protocol/rules/path-pattern.ts";
import type { RuleSet } from "../../../protocol/rules/rule.ts";
import type { AgentState } from "../../../state/state.ts";
import { shownName } from "../../../system/text/shown-name.ts";
import type { AgentDefinition, Settings } from "../../settings/settings.ts";
import type { Run } from "../run.ts";
import { runtimeOf } from "../runtimes/abilities.ts";

const DELEGATION = `Delegate work that is independent of yours, or whose details would crowd your context; do small things yourself. \
Several delegate calls in one reply run side by side: give them different files. \
A child sees nothing of your conversation, so write a task that stands alone: the goal, the paths and facts it needs, \
what it must leave untouched, and what to report. Check what matters in its answer before you rely on it. \
If you hear from a child after you have answered, give your whole answer again.`;

const CHILD = "Another agent gave you this task, and sees only your last message. Put all that it needs there.";

const WORKTREE =
  "You work in a git worktree, a copy of the project. Change files only there, also where your task names the original's paths. HEAD may be a commit of the original's uncommitted files: leave that commit as it is. No merge brings files that git ignores, or changes inside submodules.";

const SANDBOX =
  "Commands are sandboxed: write only in the project and $TMPDIR. Background processes end with their command.";

interface Situation {
  cwd: string;
  isChild: boolean;
  isInWorktree: boolean;
  mayDelegate: boolean;
  schema?: object;
}

/** All that an agent is told before its task. */
export function promptFor(
  { writer, settings }: Run,
  agent: AgentState,
  definition: AgentDefinition,
  { delegates, where }: { delegates: AgentDefinition[]; rules: RuleSet[]; where: Required<Where> },
): Pick<Assignment, "system" | "delegates" | "unlisted"> {
  const readsItself = runtimeOf(settings, definition)?.readsContextFiles;
  const system = systemPrompt(readsItself ? { ...settings, contextFiles: [] } : settings, definition, {
    cwd: where.cwd,
    mayDelegate: delegates.length > 0,
    schema: agent.schema,
    isInWorktree: where.copies.own !== undefined,
    isChild: agent.parent !== undefined,
  });
  return {
    system: writer.redact(system),
    delegates: delegates.map(({ name, description }) => ({ name, description })),
    unlisted: [],
  };
}

/** It holds no id, time or count, so it is the same bytes for every request and attempt, and caches well. */
export function systemPrompt(
  { contextFiles, skills, sandbox }: Settings,
  { prompt }: AgentDefinition,
  { cwd, isChild, isInWorktree, mayDelegate, schema }: Situation,
): string {
  return [
    prompt,
    isChild && CHILD,
    mayDelegate && DELEGATION,
    ...contextFiles.map(({ path, text }) => `Instructions from ${path}:\n\n${text.trim()}`),
    skills.length > 0 &&
      `Skills. When one fits the task, read its file first.\n${skills.map(({ name, description, path }) => `- ${name}: ${description} (${shownName(path)})`).join("\n")}`,
    `Working folder: ${cwd}`,
    isInWorktree && WORKTREE,
    sandbox && `${SANDBOX} Hosts that can be reached: ${sandbox.network.join(", ") || "none"}.`,
    schema && `Your last message must be JSON alone, and fit this JSON Schema:\n${JSON.stringify(schema)}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
