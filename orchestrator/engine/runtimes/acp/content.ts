import type { ContentBlock, ToolCallContent, ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";
import { argsOf } from "../external/calls.ts";

/** Answers and results are text, so other content is named in its place. */
export function textIn(block: ContentBlock): string {
  switch (block.type) {
    case "text":
      return block.text;
    case "resource_link":
      return `[${block.name}](${block.uri})`;
    case "resource": {
      const { resource } = block;
      return "text" in resource ? `\n${resource.uri}:\n${resource.text}\n` : unkept(resource.mimeType, resource.uri);
    }
    default:
      return unkept(block.mimeType, "uri" in block ? block.uri : undefined);
  }
}

const unkept = (mimeType?: string | null, uri?: string | null) =>
  `[${mimeType ?? "binary data"}${uri ? ` at ${uri}` : ""}, not kept]`;

export function outputOf({ content, rawOutput, printed }: ToolCallUpdate & { printed?: string }): string {
  const shown = [...(content ?? []).map(describe), printed].filter(Boolean).join("\n");
  return shown || (typeof rawOutput === "string" ? rawOutput : (JSON.stringify(rawOutput) ?? ""));
}

function describe(item: ToolCallContent): string {
  if (item.type === "diff") return `Changed ${item.path}`;
  return item.type === "content" ? textIn(item.content) : "";
}

/** All that the agent has said of a call, for the person who is to allow it. */
export function describeCall({ title, name, kind, rawInput, locations, content }: ToolCallUpdate): string {
  const shown = (content ?? []).map((item) => (item.type === "content" ? textIn(item.content) : item));
  const details = [argsOf(rawInput), ...(locations ?? []), ...shown]
    .map((detail) => JSON.stringify(detail))
    .filter((json) => json !== "{}");
  const heading = [name ?? kind, title].filter(Boolean).join(": ");
  return [heading, ...(details.length > 0 ? details : ["The agent does not say what it would run."])].join("\n").trim();
}
