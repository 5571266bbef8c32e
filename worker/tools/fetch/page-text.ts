import { isUtf8 } from "node:buffer";
import { MIMEType } from "node:util";
import sniffEncoding from "html-encoding-sniffer";
import { isInsideCharacter } from "../../../protocol/result-limit.ts";
import { redact, type Secrets } from "../../../protocol/secrets.ts";
import type { Download } from "./download.ts";

const BINARY = /^(image\/(?!svg)|audio\/|video\/(?!mp2t)|font\/|application\/(pdf|postscript|g?zip|wasm)$)/;
const STARTS_AS_HTML = /^\s*<(!doctype html|html|head|body)\b/i;

/** HTML as Markdown and other text as it is, with no secret. Undefined for what is no text. */
export async function textOf({ url, response, bytes, isCut }: Download, secrets: Secrets): Promise<string | undefined> {
  const type = parseType(response.headers["content-type"]);
  if (BINARY.test(type?.essence ?? "")) return undefined;
  const isHtml = type ? /\bx?html\b/.test(type.subtype) : STARTS_AS_HTML.test(bytes.toString("utf8", 0, 1024));
  const hints = {
    // Only a page declares its encoding in a tag. Other text may quote one.
    xml: !isHtml || type?.subtype !== "html",
    transportLayerEncodingLabel: type?.params.get("charset") ?? undefined,
    defaultEncoding: isUtf8(isCut ? withoutLastCharacter(bytes) : bytes) ? "UTF-8" : "windows-1252",
  };
  // As a stream, so that a character that the limit has cut is left out.
  const decoded = new TextDecoder(sniffEncoding(bytes, hints)).decode(bytes, { stream: true });
  if (decoded.slice(0, 8000).includes("\0")) return undefined;
  // Before it is cut into parts, which might cut a secret in two.
  return redact(isHtml ? (await import("./markdown.ts")).toMarkdown(decoded, url, secrets) : decoded, secrets);
}

function parseType(header: string | undefined): MIMEType | undefined {
  try {
    return new MIMEType(header ?? "");
  } catch {
    return undefined;
  }
}

function withoutLastCharacter(bytes: Buffer): Buffer {
  return bytes.subarray(
    0,
    bytes.findLastIndex((_, index) => !isInsideCharacter(bytes, index)),
  );
}
