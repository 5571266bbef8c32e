import { setImmediate as letOthersRun } from "node:timers/promises";
import type { Conversation } from "../../../protocol/conversation.ts";
import type { DelegateArguments } from "../../../protocol/delegation.ts";
import { checkText } from "../../../protocol/plan.ts";
import type { AgentState } from "../../../state/state.ts";
import { descendantsOf, isDiscarded, lineageOf } from "../../../state/tree.ts";
import { UsageError } from "../../../system/errors.ts";
import { KeyedMutex } from "../../../system/keyed-mutex.ts";
import { definitionOf } from "../../settings/agents/definition.ts";
import type { AgentDefinition } from "../../settings/settings.ts";
import { checkSchema } from "../agent/answer-schema.ts";
import { checkBounds } from "../agent/bounds.ts";
import { workplaceOf } from "../agent/profile.ts";
import type { Run } from "../run.ts";
import { checkedOptions, type Options } from "./options.ts";

const schemaChecks = new KeyedMutex();

interface NewAgent extends Pick<DelegateArguments, "task" | "isolation" | "schema"> {
  name: string;
  /** The agent and the call that ask for it. A top-level agent has none. */
  caller?: { agent: AgentState; toolCallId: string; signal: AbortSignal };
  key?: string;
  /** Of a batch's task. Default: the next. */
  number?: number;
  options?: Options;
  history?: Conversation;
  foundTools?: string[];
}

/** Records a new agent, which is all that it takes to start one. Throws a `UsageError` when it may not be. */
export async function createAgent(
  run: Run,
  { name, task, caller, number, isolation, options = {}, ...rest }: NewAgent,
): Promise<AgentState> {
  const { writer, settings } = run;
  const { state } = writer;
  const definition = definitionOf(settings, name);
  const flags = caller ? {} : state.started.flags;
  const isIsolated = flags.worktree === true || (isolation ?? definition.isolation) === "worktree";
  checkText(task, "task");
  checkBounds(settings, definition, { parent: caller?.agent, isIsolated });
  const chosen = checkedOptions(run, options, definition, caller?.agent);
  if (rest.schema && caller) {
    // A script can bring hundreds at once, and a signal must be heard between them.
    await schemaChecks.runExclusive("one", letOthersRun);
    caller.signal.throwIfAborted();
  }
  if (rest.schema) checkSchema(rest.schema);
  const [taken] = isIsolated
    ? await Promise.allSettled([run.workspace.snapshot(workplaceOf(state, caller?.agent), caller?.signal)])
    : [];
  caller?.signal.throwIfAborted();
  run.decided.throwIfAborted();
  if (state.aborting) throw new UsageError("The run has been aborted.");
  // Nobody could catch this for a batch, so its task tries again when its turn comes, and fails by itself.
  if (taken?.status === "rejected" && (caller || state.plan.kind !== "batch")) throw taken.reason;
  if (caller) checkRoom(run, caller.agent);

  const parent = caller?.agent;
  const id = parent ? `${parent.id}.${parent.children.length + 1}` : String(number ?? state.topLevel.length + 1);
  writer.record({
    type: "agent.created",
    agent: id,
    name: definition.name,
    task,
    parent: parent?.id ?? null,
    parentToolCallId: caller?.toolCallId ?? null,
    worktree: taken?.status === "fulfilled" ? taken.value.planFor(writer, id) : undefined,
    awaitsWorktree: taken?.status === "rejected" || undefined,
    ...rest,
    ...chosen,
    schema: rest.schema ?? flags.schema,
  });
  if (!chosen.model) nameInheritedModel(run, definition);
  return state.agents.get(id) as AgentState;
}

/** Agent files for Claude Code name its models, and are meant to work in a run on any other. */
function nameInheritedModel({ writer, settings }: Run, { model, runtime }: AgentDefinition): void {
  if (!model || runtime || /^inherit$/i.test(model) || settings.models.names.ofAgent(model)) return;
  const message = `This run has no model "${model}", so agents that ask for it inherit theirs. To choose one, set modelAliases.${model}.`;
  writer.warnOnce({ message });
}

function checkRoom({ settings: { limits } }: Run, parent: AgentState): void {
  const lineage = lineageOf(parent);
  if (lineage.length > limits.depth) {
    throw new UsageError(
      `You cannot delegate: limits.depth allows ${limits.depth} levels of agents. Do the work yourself.`,
    );
  }
  if (descendantsOf(lineage[0]).filter((agent) => !isDiscarded(agent)).length >= limits.agents) {
    throw new UsageError(
      `You cannot delegate: limits.agents allows ${limits.agents} delegated agents, and all are used. Do the work yourself.`,
    );
  }
}
