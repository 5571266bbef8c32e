import type { ToolResult } from "../../protocol/conversation.ts";
import type { ExtensionContext, ToolDefinition, ToolOutput } from "../../protocol/extension.ts";
import { resultOf } from "../content.ts";
import type { Tool } from "../tools/tool.ts";

/** A tool's `details`, on their way to the `tool_result` hooks and no further. */
export const detailsOf = new WeakMap<ToolResult, unknown>();

export function toolOf(definition: ToolDefinition, context: Omit<ExtensionContext, "signal">): Tool {
  const { name, description, parameters, replaySafe } = definition;
  return {
    name,
    description: [description, ...guidelinesOf(definition)].join("\n"),
    parameters,
    kind: replaySafe === true ? "read" : undefined,
    replaySafe: replaySafe === true,
    mayChangeFiles: true, // To be safe to run twice is not to change nothing.
    async execute(args, { toolCallId, signal, env, stream }) {
      // Each update is the whole result so far, and watchers are sent only what is new.
      let shown = "";
      const onUpdate = (partial: Partial<ToolOutput> | string) => {
        const { text } = readOutput(typeof partial === "string" ? partial : { content: [], ...partial });
        stream(text.startsWith(shown) ? text.slice(shown.length) : `\n${text}`);
        shown = text;
      };
      // The arguments are part of the conversation, which a tool must not change.
      const own = structuredClone(args);
      return readOutput(await definition.execute(toolCallId, own, signal, onUpdate, { ...context, signal, env }));
    },
  };
}

/** Pi puts these into its system prompt. */
const guidelinesOf = (definition: object): unknown[] =>
  "promptGuidelines" in definition ? [definition.promptGuidelines ?? []].flat() : [];

function readOutput(output: Partial<ToolOutput> | string | undefined): ToolResult {
  if (typeof output === "string") return { text: output.toWellFormed() };
  const result = { ...resultOf(output?.content), isError: output?.isError === true };
  detailsOf.set(result, output?.details);
  return result;
}
