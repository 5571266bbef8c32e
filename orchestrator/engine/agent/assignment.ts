import type { Assignment } from "../../../protocol/assignment.ts";
import { loginsIn, withLoginTokens } from "../../../protocol/mcp-login.ts";
import type { Flags, Plan } from "../../../protocol/plan.ts";
import { taskIdOf } from "../../../state/batch.ts";
import type { AgentState } from "../../../state/state.ts";
import { lacksTools } from "../../settings/extensions.ts";
import type { AgentDefinition, Settings } from "../../settings/settings.ts";
import { endNoteIn } from "../../workspace/checkpoints/pulse.ts";
import type { Run } from "../run.ts";
import { carrierFor } from "../trace-ids.ts";
import { promptOrOrigins } from "./fork-prompt.ts";
import { commandHooksOf, scriptRules } from "./hooks.ts";
import { pastOf } from "./past.ts";
import { permissionsOf } from "./permissions.ts";
import { effortOf, whereOf, workplaceOf } from "./profile.ts";
import { sessionVariablesOf } from "./session-variables.ts";

/** The start message for one attempt, from the journal and the settings alone, and what a fork is told beside it. */
export function assignmentFor(
  run: Run,
  agent: AgentState,
  definition: AgentDefinition,
  span: string,
): { assignment: Assignment; forkNote?: string } {
  const { writer, settings } = run;
  const { state } = writer;
  const { project } = workplaceOf(state, agent);
  const where = whereOf(run, agent);
  const { delegates, ...permitted } = permissionsOf(settings, agent, definition, writer.paths.output);
  const hooks = commandHooksOf(settings, agent);
  const loginsFolder = loginsIn(writer.paths.store);
  const taskId = taskIdOf(state.plan, agent.id);
  const { forkNote, sharedParts, ...prompt } = promptOrOrigins(run, agent);
  const assignment: Assignment = {
    run: state.id,
    mark: state.mark,
    isChild: agent.parent !== undefined,
    isTrusted: settings.isTrusted,
    agent: agent.id,
    names: [definition.name, ...(definition.aliases ?? [])],
    ...where,
    commandEnv: settings.commandEnv,
    variables: {
      ...sessionVariablesOf(run, agent),
      BROOD_RUN: state.id,
      ...(taskId !== undefined && { BROOD_TASK: taskId }),
    },
    runFolder: writer.paths.run,
    outputFolder: writer.paths.output,
    endNote: endNoteIn(writer.paths.checkpoints),
    secrets: withLoginTokens(settings.secrets, loginsFolder),
    loginsFolder,
    ...prompt,
    effort: effortOf(state, agent, definition),
    ...pastOf(writer, agent),
    ...permitted,
    rules: [...permitted.rules, ...scriptRules(hooks, settings)],
    timeouts: { heartbeat: definition.timeouts.heartbeat, tool: definition.timeouts.tool },
    sandbox: settings.sandbox && {
      write: [project, ...settings.sandbox.write],
      network: settings.sandbox.network,
      hidden: [writer.paths.store],
      frozen: frozenFiles(settings, state),
    },
    extensions: settings.extensions.map((extension) => ({ ...extension, lacksTools: lacksTools(extension, settings) })),
    hooks,
    toolAliases: settings.toolAliases,
    mcpServers: startingIn(where.baseFolder, settings.mcpServers),
    unavailableServers: settings.unavailableServers,
    trace: carrierFor(state.started, span),
  };
  return { assignment, forkNote };
}

/** In a folder that a model has named, a server's relative paths would lead to other programs. */
function startingIn(cwd: string, servers: Assignment["mcpServers"]): Assignment["mcpServers"] {
  const placed = Object.entries(servers).map(([name, server]) => [
    name,
    "command" in server ? { cwd, ...server } : server,
  ]);
  return Object.fromEntries(placed);
}

/** What Brood itself runs or trusts, and so no agent in the sandbox may change. */
export function frozenFiles(
  { sandbox, extensions }: Settings,
  { started, plan }: { started: { flags: Flags }; plan?: Plan },
): string[] {
  if (!sandbox) return [];
  return [...extensions.map(({ path }) => path), started.flags.config, plan?.kind === "workflow" && plan.file].filter(
    (path) => typeof path === "string",
  );
}
