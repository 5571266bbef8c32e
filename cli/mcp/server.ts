import {
  type CallToolResult,
  fromJsonSchema,
  type JsonSchemaValidatorResult,
  McpServer,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { type Static, type TSchema, Type } from "typebox";
import type { Settings } from "../../orchestrator/settings/settings.ts";
import manifest from "../../package.json" with { type: "json" };
import { checkedArguments } from "../../protocol/arguments.ts";
import { DelegateArguments, rosterOf } from "../../protocol/delegation.ts";
import { isRecord } from "../../system/is-record.ts";
import { AgentsArguments, agents, status } from "./agents.ts";
import { delegate } from "./delegate.ts";
import type { McpSession } from "./session.ts";

const INSTRUCTIONS =
  "Runs sub-agents in this project under supervision: retried, restarted and recorded. " +
  "For a task that may take over a minute, call `delegate` with `background`, then `agents` with `wait` until it ends.";

/** `calls` is kept filled with the calls that are in progress. */
export function createServer(session: McpSession, settings: Settings, calls: Set<Promise<unknown>>): McpServer {
  const server = new McpServer({ name: "brood", version: manifest.version }, { instructions: INSTRUCTIONS });

  function offer<Schema extends TSchema>(
    name: string,
    { parameters, description, readOnly }: { parameters: Schema; description: string; readOnly: boolean },
    execute: (session: McpSession, args: Static<Schema>, call: ServerContext["mcpReq"]) => Promise<CallToolResult>,
  ): void {
    const check = <Args>(given: unknown): JsonSchemaValidatorResult<Args> => {
      const { args, error } = checkedArguments({ name, parameters, isBuiltIn: true }, isRecord(given) ? given : {});
      return error
        ? { valid: false, data: undefined, errorMessage: error }
        : { valid: true, data: args as Args, errorMessage: undefined };
    };
    const inputSchema = fromJsonSchema(parameters, { getValidator: () => check });
    server.registerTool(
      name,
      { description, inputSchema, annotations: { readOnlyHint: readOnly } },
      (args, context) => {
        const call = execute(session, args as Static<Schema>, context.mcpReq);
        calls.add(call);
        return call.finally(() => calls.delete(call));
      },
    );
  }

  const roster = rosterOf(settings.agents.values());
  const { task, isolation, schema, label, cwd, model, maxTokens } = DelegateArguments.properties;
  offer(
    "delegate",
    {
      description: `Give a task to a new agent, and get its answer. It sees nothing of your conversation. Agents:${roster}`,
      parameters: Type.Object({
        task,
        agent: Type.Optional(Type.String({ description: `Default: ${session.flags.agent ?? "general"}` })),
        background: Type.Optional(Type.Boolean({ description: "Return its id at once. Use this for a long task" })),
        isolation,
        schema,
        label,
        cwd,
        model,
        maxTokens,
      }),
      readOnly: settings.readOnly,
    },
    delegate,
  );
  offer(
    "agents",
    {
      description:
        "Manage the agents that you started. list them; wait for one, or for all; send one a message, which steers " +
        "it or continues it after its end; interrupt its request or calls, with a message or none; pause or unpause " +
        "it; abort one; diff what it changed; merge its worktree into the project's " +
        "files; after a conflict, sync its worktree with them; undo its changes to them, or redo those.",
      parameters: AgentsArguments,
      readOnly: settings.readOnly,
    },
    agents,
  );
  offer(
    "status",
    {
      description: "Show what an agent and those below it are doing, and what they have cost.",
      parameters: Type.Object({ agent: Type.Optional(Type.String({ description: "Default: all of yours" })) }),
      readOnly: true,
    },
    status,
  );
  return server;
}
