import { imageDimensionsFromData } from "image-dimensions";
import type { ToolResult } from "../../../protocol/conversation.ts";
import type { OpenFile } from "./open-file.ts";

// An image that a provider refuses would fail every later request of the conversation, so these are the strictest
// provider's limits: 5 MB once it is in base64, and the length of a side.
export const MAX_IMAGE_BYTES = 3_750_000;
export const MAX_SIDE = 8000;

const SIGNATURES = [
  ["image/png", /^89504e470d0a1a0a.{32}/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^474946383[79]61/],
  ["image/webp", /^52494646.{8}57454250/],
] as const;

/** By content, because providers refuse an image whose declared type is wrong. */
export function imageType(start: Buffer): string | undefined {
  const hex = start.toString("hex", 0, 24);
  return SIGNATURES.find(([, signature]) => signature.test(hex))?.[0];
}

export function readImage(file: OpenFile, size: number, mimeType: string): ToolResult {
  const refusal = (reason: string) => new Error(`This image ${reason}. Make a smaller copy and read that.`);
  if (size > MAX_IMAGE_BYTES) throw refusal(`has ${size} bytes, and the limit is ${MAX_IMAGE_BYTES}`);
  const bytes = file.read(0, Buffer.allocUnsafe(size));
  if (isTooLong(bytes)) throw refusal(`is over ${MAX_SIDE} pixels on one side`);
  return { text: `[${mimeType}, ${size} bytes]`, images: [{ mimeType, data: bytes.toString("base64") }] };
}

/** A screenshot of a whole page is the usual image that is small in bytes and too long. */
export function isTooLong(bytes: Buffer): boolean {
  const { width = 0, height = 0 } = imageDimensionsFromData(bytes) ?? {};
  return Math.max(width, height) > MAX_SIDE;
}
