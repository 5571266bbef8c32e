import type { Assignment } from "../../../protocol/assignment.ts";
import { clipLine } from "../../../system/text/clip.ts";
import { withFallback } from "./inert.ts";

const plainText = (...args: unknown[]) => args.at(-1);

/** What Pi adds to a handler's or a tool's context, as it is when Pi has no screen: every dialog is declined. */
export function piContext({ run, agent, system, isTrusted }: Assignment, warn: (message: string) => void) {
  const ui = {
    theme: withFallback({}, () => plainText),
    confirm: async () => false,
    notify(message: unknown, level?: string) {
      if (level === "warning" || level === "error") warn(`An extension says: ${clipLine(String(message), 1000)}`);
    },
  };
  // Pi's entries are not kept, so an extension that rebuilds its state from them starts afresh.
  const sessionManager = { getEntries: () => [], getBranch: () => [], getSessionId: () => `${run}-${agent}` };
  return {
    mode: "print",
    ui: withFallback(ui, () => () => undefined),
    sessionManager: withFallback(sessionManager, () => () => undefined),
    modelRegistry: withFallback({ getAll: () => [], getAvailable: () => [] }, () => () => undefined),
    isIdle: () => false,
    isProjectTrusted: () => isTrusted,
    hasPendingMessages: () => false,
    getContextUsage: () => undefined,
    getSystemPrompt: () => system,
  };
}
