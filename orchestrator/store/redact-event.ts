import type { Draft } from "../../protocol/events.ts";
import { redact, type Secrets } from "../../protocol/secrets.ts";

/** These events hold only names of files and commits, which a recovery must find again as they are. */
const NAMES_FILES = /^(changes|worktree|files|recording|checkpoint)\.|^run\.(imported|moved)$/;
/** Brood goes by these fields, so they stay whole when a value that it takes for a secret happens to be in one. */
const NAMES = new Set(
  [
    ["agent", "name", "runtime", "session", "server", "tool", "tools"],
    ["model", "ownModel", "hosts", "schema"],
    ["version", "host", "commit", "project", "cwd", "root", "config", "file", "worktree", "branch", "pool"],
  ].flat(),
);
const HOLDS_NAMES = new Set(["plan", "flags"]);

export const redactEvent = (draft: Draft, secrets: Secrets): Draft =>
  NAMES_FILES.test(draft.type) ? draft : redactFields(draft, secrets);

export function redactFields<Fields extends object>(fields: Fields, secrets: Secrets): Fields {
  const redacted = Object.entries(fields).map(([key, value]) => {
    if (NAMES.has(key)) return [key, value];
    return [key, value && HOLDS_NAMES.has(key) ? redactFields(value, secrets) : redact(value, secrets)];
  });
  return Object.fromEntries(redacted);
}
