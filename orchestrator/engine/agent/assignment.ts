import type { Assignment } from "../../../protocol/assignment.ts";
import type { Conversation } from "../../../protocol/conversation.ts";
import type { Event } from "../../../protocol/events.ts";
import { taskIdOf } from "../../../state/batch.ts";
import { conversationOf, foundToolsOf } from "../../../state/conversation.ts";
import type { AgentState, RunState } from "../../../state/state.ts";
import { lineageOf } from "../../../state/tree.ts";
import { definitionOf } from "../../settings/agents/definition.ts";
import type { AgentDefinition, Settings } from "../../settings/settings.ts";
import type { Run } from "../run.ts";
import { runtimeOf } from "../runtimes/abilities.ts";
import { carrierFor } from "../trace-ids.ts";
import { cwdOf, workplaceOf } from "./profile.ts";
import { systemPrompt } from "./prompt.ts";

/** The start message for one attempt, from the journal and the settings alone. */
export function assignmentFor(
  { writer, settings }: Run,
  agent: AgentState,
  definition: AgentDefinition,
  span: string,
): Assignment {
  const { state } = writer;
  const { project, worktree } = workplaceOf(state, agent);
  const cwd = cwdOf(state, agent);
  const events = writer.eventsOf(agent.id).filter(({ seq }) => seq >= (agent.startedOverSeq ?? 0));
  const lineage = lineageOf(agent);
  const tools = { only: definition.tools, except: definition.disallowedTools, within: settings.toolBound };
  const runtime = runtimeOf(settings, definition);
  const mayDelegate =
    !runtime &&
    lineage.length <= settings.limits.depth &&
    !tools.except.includes("delegate") &&
    [tools.only, tools.within].every((names) => names?.includes("delegate") ?? true);
  const delegates = mayDelegate ? [...settings.agents.values()].filter(({ name }) => name !== "lead") : [];
  const conversation = conversationOf(events);
  const taskId = taskIdOf(state.plan, agent.id);
  return {
    run: state.id,
    mark: state.mark,
    agent: agent.id,
    cwd,
    commandEnv: settings.commandEnv,
    variables: { BROOD_RUN: state.id, ...(taskId !== undefined && { BROOD_TASK: taskId }) },
    project: state.started.project,
    copies: {
      folders: [writer.paths.worktrees, writer.paths.kept],
      originalRoot: state.imported?.root,
      originalCwd: state.started.cwd,
      own: worktree?.path,
    },
    runFolder: writer.paths.run,
    outputFolder: writer.paths.output,
    secrets: settings.secrets,
    system: writer.redact(
      systemPrompt(runtime?.readsContextFiles ? { ...settings, contextFiles: [] } : settings, definition, {
        cwd,
        mayDelegate,
        schema: agent.schema,
        isInWorktree: worktree !== undefined,
        isChild: agent.parent !== undefined,
      }),
    ),
    // `--effort` outranks the definition of a top-level agent, as `--model` does.
    effort: (agent.parent ? undefined : state.started.flags.effort) ?? definition.effort,
    conversation,
    interruptedCalls: events.flatMap((event) =>
      event.type === "tool.ended" && event.status === "interrupted" && !event.replay ? event.toolCallId : [],
    ),
    foundTools: foundToolsOf(events),
    seen: seenIn(events, conversation.at(-1)),
    delegates: delegates.map(({ name, description }) => ({ name, description })),
    tools,
    timeouts: { heartbeat: definition.timeouts.heartbeat, tool: definition.timeouts.tool },
    rules: [
      ...settings.rules,
      ...lineage.flatMap(({ name }) => definitionOf(settings, name).rules ?? []),
      ...(worktree?.hasUncommitted ? [settings.pushRules] : []),
    ],
    sandbox: settings.sandbox && {
      write: [project, ...settings.sandbox.write],
      network: settings.sandbox.network,
      hidden: [writer.paths.store],
      frozen: frozenFiles(settings, state),
    },
    extensions: settings.extensions,
    mcpServers: settings.mcpServers,
    unavailableServers: settings.unavailableServers,
    trace: carrierFor(state.started, span),
  };
}

function seenIn(events: Event[], last: Conversation[number] | undefined): Assignment["seen"] {
  const open = last?.role === "assistant" ? last.results : {};
  return events.flatMap((event) =>
    event.type === "tool.ended" && event.seen
      ? { ...event.seen, isJustRead: event.tool === "read" && Object.hasOwn(open, event.toolCallId) }
      : [],
  );
}

/** What Brood itself runs or trusts, and so no agent in the sandbox may change. */
export function frozenFiles({ sandbox, extensions }: Settings, { started, plan }: RunState): string[] {
  if (!sandbox) return [];
  return [...extensions, started.flags.config, plan.kind === "workflow" && plan.file].filter(
    (path) => typeof path === "string",
  );
}
