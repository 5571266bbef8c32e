import type { EventOf } from "../protocol/events.ts";
import { showEscapes } from "./patch-text.ts";
import { sanitize } from "./text.ts";

/** All that a person is asked, sanitized. The approval of an edit ends in a `patch`. */
export function requestText({ kind, text }: EventOf<"request.opened">): { text: string; patch?: string } {
  if (kind === "question") return { text: sanitize(text) };
  const all = sanitize(showEscapes(text));
  const patchAt = /^(edit|write) /.test(text) ? all.indexOf("\n@@") : -1;
  return patchAt < 0 ? { text: all } : { text: all.slice(0, patchAt), patch: all.slice(patchAt + 1) };
}
