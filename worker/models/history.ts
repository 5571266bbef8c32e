import { type Image, type Part, type ToolResult, type Turn, withoutReasoning } from "../../protocol/conversation.ts";
import type { ModelRequest } from "./request.ts";

const TOOL_NAME = /^[\w-]{1,64}$/;
const IMAGE_TYPES = /^image\/(png|jpeg|gif|webp)$/;
/** In base64. Anthropic's limit, which is the lowest. */
const MAX_IMAGE_SIZE = 5 * 1024 * 1024;

export type Result = ToolResult & { id: string; images: Image[] };
export type HistoryEntry = { role: "user"; text: string } | { role: "assistant"; parts: Part[]; results: Result[] };

/**
 * The conversation, less whatever an API would refuse it for. An entry depends on nothing that comes after it, so each
 * request begins with the bytes of the one before, which is what a prompt cache needs.
 */
export function historyOf({ conversation, model }: ModelRequest, allowedId: RegExp): HistoryEntry[] {
  const history = conversation.flatMap((entry): HistoryEntry[] => {
    if (entry.role === "user") return entry.text.trim() ? [entry] : [];
    return entryOf(entry.model === model.name ? entry : withoutReasoning(entry), allowedId);
  });
  const last = history.at(-1);
  // Newer models refuse a conversation that ends with their own words.
  if (last?.role !== "user" && !last?.results.length) history.push({ role: "user", text: "Continue." });
  return history;
}

function entryOf(turn: Turn, allowedId: RegExp): HistoryEntry[] {
  const results: Result[] = [];
  const parts = turn.parts.flatMap((part): Part[] => {
    if (part.type === "text") return part.text.trim() ? [part] : [];
    if (part.type === "reasoning") return part.native ? [part] : [];
    const id = allowedId.test(part.id) ? part.id : standInFor(part.id);
    results.push(resultOf(id, turn.results[part.id] ?? { text: "" }));
    return [{ ...part, id, name: TOOL_NAME.test(part.name) ? part.name : "invalid_name" }];
  });
  // Reasoning that led to nothing is refused.
  while (parts.at(-1)?.type === "reasoning") parts.pop();
  return parts.length > 0 ? [{ role: "assistant", parts, results }] : [];
}

function resultOf(id: string, { text, isError, images = [] }: ToolResult): Result {
  const shown = images.filter(
    ({ mimeType, data }) => IMAGE_TYPES.test(mimeType) && data && data.length <= MAX_IMAGE_SIZE,
  );
  if (shown.length < images.length)
    text += "\n[An image was left out: it must be PNG, JPEG, GIF or WebP, under 3.7 MB.]";
  if (!text.trim()) text = shown.length > 0 ? "(image)" : "(no output)";
  return { id, text, isError, images: shown };
}

/** Nine letters and digits, which every server takes, and Mistral insists on. */
function standInFor(id: string): string {
  const digest = process.getBuiltinModule("node:crypto").hash("sha256", id, "base64");
  return digest.replace(/\W/g, "").slice(0, 9);
}

export function dataUrl({ mimeType, data }: Image): string {
  return `data:${mimeType};base64,${data}`;
}
