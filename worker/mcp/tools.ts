import type { Client } from "@modelcontextprotocol/client";
import { Type } from "typebox";
import type { ToolResult } from "../../protocol/conversation.ts";
import type { Exposure, McpListing, McpServer } from "../../protocol/mcp-server.ts";
import { matchesWildcard } from "../../protocol/rules/wildcard.ts";
import { redact } from "../../protocol/secrets.ts";
import { clipLine } from "../../system/text/clip.ts";
import { resultOf } from "../content.ts";
import type { CallContext, Tool } from "../tools/tool.ts";
import { acceptableParameters, toolName } from "./declarations.ts";
import { shownParts } from "./result.ts";

/** The call's own clock is its limit, so the SDK's timer is set as far off as a timer goes. */
const NEVER_MS = 2 ** 31 - 1;

export type ServerTool = Tool & { exposure: Exposure };
export type Work = (client: Client) => Promise<ToolResult>;
type Offer = McpListing["tools"][number] & {
  run(client: Client, args: Record<string, unknown>, call: CallContext): Promise<ToolResult>;
};

/** A server's tools, by name. Those for its resources are named as its own, so that rules on the server bind them. */
export function toolsOf(
  server: { name: string; settings: McpServer },
  listing: McpListing,
  use: (work: Work, signal: AbortSignal) => Promise<ToolResult>,
): ServerTool[] {
  const own = listing.tools.map((tool): Offer => ({ ...tool, run: (...given) => callTool(tool.name, ...given) }));
  const forResources = listing.hasResources ? resourceTools(server.name) : [];
  const offers = [...own, ...forResources.filter(({ name }) => !own.some((tool) => tool.name === name))];
  const originalOf = ({ name }: Offer) => `mcp__${server.name}__${name}`;
  const originals = offers.map(originalOf);
  return offers
    .map((offer): ServerTool => {
      const original = originalOf(offer);
      const name = toolName(original, originals);
      const { parameters, restore } = acceptableParameters(offer.inputSchema);
      return {
        name,
        aliases: name === original ? [] : [original],
        description: offer.description,
        parameters,
        exposure: exposureOf(offer.name, server.settings),
        kind: offer.isReadOnly ? "read" : undefined,
        mayChangeFiles: !offer.isReadOnly,
        execute: (args, call) =>
          use((client) => offer.run(client, restore(args as Record<string, unknown>), call), call.signal),
      };
    })
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

function exposureOf(tool: string, { exposure, toolExposure = {} }: McpServer): Exposure {
  const entries = Object.entries(toolExposure);
  const entry = entries.find(([name]) => name === tool) ?? entries.find(([name]) => matchesWildcard(name, tool));
  return entry?.[1] ?? exposure;
}

const optionsFor = ({ signal }: CallContext) => ({ signal, timeout: NEVER_MS });

async function callTool(name: string, client: Client, args: Record<string, unknown>, call: CallContext) {
  const answer = await client.callTool(
    { name, arguments: args, _meta: call.trace },
    {
      ...optionsFor(call),
      onprogress: ({ message }) => call.stream(message ? `${redact(message, call.secrets)}\n` : ""),
    },
  );
  return { ...resultOf(shownParts(answer)), isError: answer.isError };
}

const resourceTools = (server: string): Offer[] => [
  {
    name: "list_mcp_resources",
    description: `List the resources, such as documents or records, of the server ${server}, and its URI templates.`,
    inputSchema: Type.Object({}, { additionalProperties: false }),
    isReadOnly: true,
    run: (client, _, call) => listResources(client, call),
  },
  {
    name: "read_mcp_resource",
    description: `Read a resource of the server ${server} by its URI.`,
    inputSchema: Type.Object({ uri: Type.String() }, { additionalProperties: false }),
    isReadOnly: true,
    async run(client, { uri }, call) {
      const { contents } = await client.readResource({ uri: String(uri), _meta: call.trace }, optionsFor(call));
      const result = resultOf(shownParts({ content: contents.map((resource) => ({ type: "resource", resource })) }));
      return { ...result, text: result.text || "[The resource is empty.]" };
    },
  },
];

const METHOD_NOT_FOUND = -32601;

async function listResources(client: Client, call: CallContext): Promise<ToolResult> {
  // Many servers have only one of the two lists.
  const unlessAbsent = (error: { code?: unknown }) => {
    if (error.code !== METHOD_NOT_FOUND) throw error;
    return undefined;
  };
  const [fixed, templates] = await Promise.all([
    client.listResources(undefined, optionsFor(call)).catch(unlessAbsent),
    client.listResourceTemplates(undefined, optionsFor(call)).catch(unlessAbsent),
  ]);
  const lines = [
    ...(fixed?.resources ?? []),
    ...(templates?.resourceTemplates ?? []).map((template) => ({ ...template, uri: template.uriTemplate })),
  ].map(({ uri, name, description = "" }) => `${uri} (${name}) ${clipLine(description, 300)}`.trimEnd());
  return { text: lines.join("\n").toWellFormed() || "The server lists no resources." };
}
