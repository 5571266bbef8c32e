import { isDeepStrictEqual } from "node:util";
import { isRecord } from "../../system/is-record.ts";
import { clipLine } from "../../system/text/clip.ts";
import { parseJson } from "../../system/text/parse-json.ts";

type Part = { type: "text"; text: string } | { type: "image"; data: string };

const text = (text: string): Part => ({ type: "text", text });
const leftOut = (what: unknown) => text(`[Left out: ${clipLine(String(what), 200)}]`);

/** A server's result as parts of text and images. What cannot be shown is named. */
export function shownParts({
  content,
  structuredContent,
}: {
  content: unknown[];
  structuredContent?: unknown;
}): Part[] {
  const parts = content.map(shown);
  const isSaid = structuredContent === undefined || repeats(content, parts, structuredContent);
  return isSaid ? parts : [...parts, text(JSON.stringify(structuredContent))];
}

/** Nothing has checked the part's shape. */
function shown(part: unknown): Part {
  if (!isRecord(part)) return text(String(part));
  const { type, data, mimeType, resource } = part;
  if (typeof part.text === "string") return text(part.text);
  if (type === "image" && typeof data === "string") return { type, data };
  if (type === "resource_link")
    return text([`[${part.name}: ${part.uri}]`, part.description].filter(Boolean).join(" "));
  if (!isRecord(resource)) return leftOut(mimeType ?? `content of the type ${type}`);
  if (typeof resource.text === "string") return text(resource.text);
  const { blob, uri } = resource;
  const isImage = typeof blob === "string" && String(resource.mimeType).startsWith("image/");
  return isImage ? { type: "image", data: blob } : leftOut(uri);
}

/** Whether a text is the same JSON, or the structured content only wraps the content, as in `{ result: TEXT }`. */
function repeats(content: unknown[], parts: Part[], structured: unknown): boolean {
  const texts = parts.flatMap((part) => (part.type === "text" ? part.text : []));
  const values = texts.map((each) => parseJson(each) ?? each);
  const inside = isRecord(structured) && Object.keys(structured).length === 1 ? Object.values(structured) : [];
  const forms = [...texts, ...values, ...(content.length > 0 ? [content, texts, values] : [])];
  return [structured, ...inside].some((value) => forms.some((form) => isDeepStrictEqual(form, value)));
}
