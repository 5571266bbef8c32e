import { Type } from "typebox";
import { Value } from "typebox/value";
import type { Image, ToolResult } from "../protocol/conversation.ts";
import type { Content } from "../protocol/extension.ts";
import { imageType, isTooLong, MAX_IMAGE_BYTES, MAX_SIDE } from "./tools/files/image.ts";

const MAX_IMAGES = 20;

const Parts = Type.Array(
  Type.Union([
    Type.Object({ type: Type.Literal("text"), text: Type.String() }),
    Type.Object({ type: Type.Literal("image"), data: Type.String() }),
  ]),
);

/** The list of parts that extensions, MCP servers and scripts give, as a result that every provider takes. */
export function resultOf(content: unknown): ToolResult {
  if (!Value.Check(Parts, content))
    throw new Error('The content must be a list, such as { content: [{ type: "text", text: "…" }] }.');
  const lines: string[] = [];
  const images: Image[] = [];
  for (const part of content) {
    if (part.type === "text") {
      lines.push(part.text);
      continue;
    }
    const image = images.length < MAX_IMAGES ? imageOf(part.data) : `a result holds at most ${MAX_IMAGES}`;
    if (typeof image === "string") lines.push(`[An image was left out: ${image}.]`);
    else images.push(image);
  }
  const text = lines.join("\n").toWellFormed();
  return images.length > 0 ? { text: text || "[image]", images } : { text };
}

export function contentOf({ text, images = [] }: ToolResult): Content[] {
  return [{ type: "text", text }, ...images.map((image) => ({ type: "image" as const, ...image }))];
}

/** The image, or why it cannot be sent. */
function imageOf(base64: string): Image | string {
  const bytes = Buffer.from(base64, "base64");
  if (bytes.length > MAX_IMAGE_BYTES) return `it is over ${MAX_IMAGE_BYTES} bytes`;
  const mimeType = imageType(bytes);
  if (!mimeType) return "it is not a PNG, JPEG, GIF or WebP";
  if (isTooLong(bytes)) return `it is over ${MAX_SIDE} pixels on one side`;
  return { mimeType, data: bytes.toString("base64") };
}
