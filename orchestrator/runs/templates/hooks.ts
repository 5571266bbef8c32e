import { UsageError } from "../../../system/errors.ts";
import { isRecord } from "../../../system/is-record.ts";
import { areHooksOff } from "../../settings/claude/settings.ts";
import { readHooks } from "../../settings/hooks/read-hooks.ts";
import { hasUntrustedHooks } from "../../settings/templates/reach.ts";
import type { PromptCall } from "./call.ts";

type Hooks = Record<string, unknown>;

/** A prompt's hooks, with those of a conversation's earlier calls. Undefined when it adds none. */
export function hooksOf(written: Hooks | undefined, { prompt, where, conversation, warn }: PromptCall) {
  if (!written) return undefined;
  if (areHooksOff(where.claude, prompt.inProject)) {
    warn("Its hooks do not run, because Claude Code's settings turn hooks off.");
    return undefined;
  }
  readHooks(written, () => {}); // A slip is put down to its file, before trust is asked for.
  if (hasUntrustedHooks(prompt, written, where))
    throw new UsageError("It would run hooks of this project's. To allow that, run `brood trust`.");
  const earlier = conversation?.lasting.settings?.hooks;
  const all: Hooks = isRecord(earlier) ? { ...earlier } : {};
  for (const [event, groups] of Object.entries(written)) {
    const both = [all[event] ?? [], groups ?? []].flat();
    all[event] = [...new Map(both.map((group) => [JSON.stringify(group), group])).values()];
  }
  return all;
}
