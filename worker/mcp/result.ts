import type { CallToolResult } from "@modelcontextprotocol/client";

const text = (text: string) => ({ type: "text", text });

/** A server's result as parts of text and images. What cannot be shown is named. */
export function partsOf({ content = [], structuredContent }: CallToolResult) {
  const parts = content.map((part) => {
    if (part.type === "text" || part.type === "image") return part;
    if (part.type === "resource_link")
      return text([`[${part.name}: ${part.uri}]`, part.description].filter(Boolean).join(" "));
    if (part.type !== "resource") return text(`[Left out: ${part.mimeType}]`);
    const { resource } = part;
    if ("text" in resource) return text(resource.text);
    const isImage = resource.mimeType?.startsWith("image/");
    return isImage ? { type: "image", data: resource.blob } : text(`[Left out: ${resource.uri}]`);
  });
  const isSaid = structuredContent === undefined || (content.length > 0 && repeats(content, structuredContent));
  return isSaid ? parts : [...parts, text(JSON.stringify(structuredContent))];
}

/** Whether the content has each of the values, in their order. It should, but some servers give only a summary there. */
function repeats(content: unknown, structured: unknown): boolean {
  // Without escapes, a value reads the same in a text and in JSON inside that text.
  const bare = (value: unknown) => JSON.stringify(value).replace(/[\\"]/g, "");
  const said = bare(content);
  let at = 0;
  const isFound = (value: unknown): boolean => {
    if (typeof value === "object" && value !== null) return Object.values(value).every(isFound);
    at = said.indexOf(bare(value), at);
    return at !== -1;
  };
  return isFound(structured);
}
