import { Type } from "typebox";
import { Check } from "typebox/schema";
import type { Image, ToolResult } from "../protocol/conversation.ts";
import type { Content } from "../protocol/extension.ts";
import { fitImage } from "./tools/files/image.ts";

const MAX_IMAGES = 20;
const TOO_MANY = { problem: `is one too many, as a result holds at most ${MAX_IMAGES}` };

const Parts = Type.Array(
  Type.Union([
    Type.Object({ type: Type.Literal("text"), text: Type.String() }),
    Type.Object({ type: Type.Literal("image"), data: Type.String() }),
  ]),
);

/** The list of parts that extensions, MCP servers and scripts give, as a result that every provider takes. */
export function resultOf(content: unknown): ToolResult {
  if (!Check(Parts, content))
    throw new Error('The content must be a list, such as { content: [{ type: "text", text: "…" }] }.');
  const lines: string[] = [];
  const images: Image[] = [];
  for (const part of content) {
    if (part.type === "text") {
      lines.push(part.text);
      continue;
    }
    const fitted = images.length < MAX_IMAGES ? fitImage(Buffer.from(part.data, "base64")) : TOO_MANY;
    if (fitted.problem !== undefined) {
      lines.push(`[An image was left out: it ${fitted.problem}.]`);
      continue;
    }
    images.push(fitted.image);
    if (fitted.scaled) lines.push(`[An image was ${fitted.scaled}.]`);
  }
  const text = lines.join("\n").toWellFormed();
  return images.length > 0 ? { text: text || "[image]", images } : { text };
}

export function contentOf({ text, images = [] }: ToolResult): Content[] {
  return [{ type: "text", text }, ...images.map((image) => ({ type: "image" as const, ...image }))];
}
