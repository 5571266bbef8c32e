import { TOKENS_AN_IMAGE } from "../context.ts";
import type { HistoryEntry } from "./history.ts";
import type { ModelRequest } from "./request.ts";

/** For a server that wants a limit on output. It refuses one that does not fit in the window beside the prompt. */
export function roomForReply(
  { model, effort, needsRoom, system, tools }: ModelRequest,
  history: HistoryEntry[],
): number {
  let images = 0;
  let characters = system.length + JSON.stringify(tools).length;
  for (const entry of history) {
    for (const piece of entry.role === "user" ? [entry] : [...entry.parts, ...entry.results]) {
      characters += "args" in piece ? JSON.stringify(piece.args).length : piece.text.length;
      if ("images" in piece) images += piece.images.length;
    }
  }
  const room = model.contextWindow - characters / 3 - images * TOKENS_AN_IMAGE;
  const least = Math.min(4096, model.contextWindow / 8);
  const usual = effort === "xhigh" || effort === "max" ? 64_000 : 32_000;
  const most = Math.min(needsRoom ? 2 * usual : usual, model.outputLimit ?? usual);
  return Math.ceil(Math.min(most, Math.max(least, room)));
}
