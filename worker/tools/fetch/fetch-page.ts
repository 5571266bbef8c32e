import type { ToolResult } from "../../../protocol/conversation.ts";
import { fits, startOf, withNotice } from "../../../protocol/result-limit.ts";
import { clipLine } from "../../../system/text/clip.ts";
import type { CallContext } from "../tool.ts";
import { parseUrl } from "./destination.ts";
import { download, MAX_PAGE_MB } from "./download.ts";
import { textOf } from "./page-text.ts";

const MAX_ERROR_CHARACTERS = 2000;

/** Each part is fetched anew, so that the rules judge it and a worker keeps nothing from one agent to the next. */
export async function fetchPage(written: string, offset: number, call: CallContext): Promise<ToolResult> {
  const asked = parseUrl(written, call.secrets);
  const page = await download(asked, call);
  const { statusCode = 0, statusMessage = "", headers } = page.response;
  const text = await textOf(page, call.secrets);
  if (statusCode >= 300) {
    const status = `${page.url} answered ${statusCode} ${clipLine(statusMessage, 100)}`.trim();
    return { text: `${status}.\n${clipLine(text ?? "", MAX_ERROR_CHARACTERS)}`.trim(), isError: true };
  }
  if (text === undefined) {
    const type = clipLine(headers["content-type"] ?? "of no stated type", 100);
    throw new Error(`${page.url} is ${type}, and not text. To use it, save it to a file with a command.`);
  }
  if (offset > 0 && offset >= text.length)
    throw new Error(`offset ${offset} is past the end: the page has ${text.length} characters.`);
  const notes = [
    page.url.href !== asked.href && `Redirected to ${page.url}.`,
    page.isCut && `Only the page's first ${MAX_PAGE_MB} MB were fetched.`,
    text.trim() === "" && "The page has no text. No script of it is run.",
  ];
  return { text: partOf(text, offset, notes.filter(Boolean).join(" ")) };
}

/** As much from `offset` on as fits in a result. */
function partOf(text: string, offset: number, notes: string): string {
  const rest = text.slice(offset).toWellFormed();
  const whole = notes ? withNotice(rest, `[${notes}]`) : rest;
  if (fits(whole)) return whole;
  const notice = (end: number) =>
    `[${notes && `${notes} `}Characters ${offset}-${end} of ${text.length}. Continue with offset=${end}.]`;
  const start = startOf(rest, notice(text.length));
  // At the end of a line, unless that would leave most of the room unused.
  const lines = start.slice(0, start.lastIndexOf("\n") + 1);
  const part = lines.length > start.length / 2 ? lines : start;
  return withNotice(part, notice(offset + part.length));
}
