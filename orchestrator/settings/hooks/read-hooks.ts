import {
  type CommandHook,
  firstMatch,
  HOOK_EVENTS,
  type HookEventName,
  isToolEvent,
} from "../../../protocol/command-hooks.ts";
import { parseRule } from "../../../protocol/rules/rule.ts";
import { messageOf, UsageError, within } from "../../../system/errors.ts";
import { isRecord } from "../../../system/is-record.ts";
import { clipLine } from "../../../system/text/clip.ts";
import { quoteWord } from "../../../system/text/shell-word.ts";
import type { Drop } from "../findings.ts";
import { nearest } from "../nearest.ts";
import { valueAt } from "../validate.ts";

const DEFAULT_TIMEOUT_SECONDS = 600;
const MAX_TIMEOUT_SECONDS = 24 * 3600;
const MAX_HOOKS = 200;
const KEYS = ["type", "command", "args", "timeout", "if", "async", "asyncRewake", "shell"];
/** Claude Code has these too, and they are no slips for Brood's. */
const NEIGHBOURS = /^(PostCompact|PostToolBatch|SessionEnd|StopFailure|Setup|UserPromptExpansion)$/i;
const SHAPE = 'such as [{"matcher": "Bash", "hooks": [{"type": "command", "command": "./check.sh"}]}]';

/** A hook as one file gives it. One that Brood cannot run has the `obstacle` in place of a command. */
export type WrittenHook = Pick<CommandHook, "event" | "matcher" | "isAsync"> &
  (({ obstacle?: undefined } & Pick<CommandHook, "command" | "conditions" | "timeoutMs">) | { obstacle: string });

/** Reads a map of events, in the shape of Claude Code's settings. Any hook may be a guard, so a slip is an error. */
export function readHooks(events: Record<string, unknown>, drop: Drop): WrittenHook[] {
  const hooks = Object.entries(events).flatMap(([name, groups]) =>
    within(`hooks.${name}`, () => {
      const event = eventNamed(name);
      if (event) return listOf(groups).flatMap((group) => readGroup(event, group, drop));
      drop(`the ${name} hooks: Brood has no such event`);
      return [];
    }),
  );
  if (hooks.length > MAX_HOOKS) throw new UsageError(`There are over ${MAX_HOOKS} hooks. Join some in one script.`);
  return hooks;
}

export const describeHook = ({ event, matcher }: Pick<WrittenHook, "event" | "matcher">) =>
  `${event} hook${matcher ? ` on ${clipLine(matcher, 60)}` : ""}`;

function eventNamed(name: string): HookEventName | undefined {
  const event = HOOK_EVENTS.find((event) => event.toLowerCase() === name.toLowerCase().replace(/[-_]/g, ""));
  const meant = !event && !NEIGHBOURS.test(name) && nearest(name, [...HOOK_EVENTS]);
  if (meant) throw new UsageError(`There is no such event. Did you mean "${meant}"?`);
  return event;
}

function listOf(value: unknown): Record<string, unknown>[] {
  const list = [value ?? []].flat();
  if (!list.every(isRecord)) throw new UsageError(`The value must be a list of hooks, ${SHAPE}.`);
  return list;
}

function readGroup(event: HookEventName, group: Record<string, unknown>, drop: Drop): WrittenHook[] {
  const matcher = matcherIn(group);
  const problem = problemIn(matcher);
  if (problem && event === "PreToolUse") throw new UsageError(`The matcher ${problem}`);
  if (problem) {
    drop(`a ${event} hook: its matcher ${problem}`);
    return [];
  }
  const hooks = valueAt(group, "hooks");
  // Many files leave the group out, and give the hook itself.
  const [entries, used] = hooks === undefined ? [[group], KEYS] : [listOf(hooks), ["hooks"]];
  const dropOthers = (entry: object, known: string[]) => {
    for (const key of Object.keys(entry).filter(
      (key) => !known.some((each) => each.toLowerCase() === key.toLowerCase()),
    ))
      drop(`the key ${key} of a ${event} hook: Brood has no use for it`);
  };
  dropOthers(group, ["matcher", ...used]);
  return entries.flatMap((entry) => {
    if (!isToolEvent(event) && valueAt(entry, "if") !== undefined) {
      drop(`a ${event} hook: it has an "if", which only a tool call can meet`);
      return [];
    }
    const isAsync = [valueAt(entry, "async"), valueAt(entry, "asyncRewake")].includes(true) || undefined;
    const obstacle = obstacleIn(entry);
    if (obstacle) return { event, matcher, isAsync, obstacle };
    if (entry !== group) dropOthers(entry, KEYS);
    if (isAsync) drop(`the key async of a ${event} hook: Brood waits for the hook, and lets it block nothing`);
    return { event, matcher, isAsync, ...readCommand(entry) };
  });
}

function matcherIn(group: Record<string, unknown>): string | undefined {
  const matcher = valueAt(group, "matcher") ?? "";
  if (typeof matcher !== "string") throw new UsageError('A matcher must be text, such as "Edit|Write".');
  return ["", "*"].includes(matcher.trim()) ? undefined : matcher.trim();
}

function problemIn(matcher = ""): string | undefined {
  try {
    firstMatch(matcher, [""]);
    return undefined;
  } catch (error) {
    return `"${clipLine(matcher, 100)}" is no list of names. ${messageOf(error)}.`;
  }
}

function obstacleIn(entry: Record<string, unknown>): string | undefined {
  const [type, shell] = [valueAt(entry, "type") ?? "command", valueAt(entry, "shell") ?? "bash"].map((value) =>
    clipLine(String(value).toLowerCase(), 40),
  );
  if (type !== "command") return `its type is ${type}, and Brood runs only commands`;
  return shell === "bash" ? undefined : `it is for ${shell}, and Brood runs hooks in bash`;
}

function readCommand(entry: Record<string, unknown>) {
  const [command, args, condition] = ["command", "args", "if"].map((key) => valueAt(entry, key) ?? undefined);
  if (typeof command !== "string" || !command.trim()) throw new UsageError(`A hook needs a command, ${SHAPE}.`);
  if (args !== undefined && !Array.isArray(args)) throw new UsageError("A hook's args must be a list.");
  const seconds = Number(valueAt(entry, "timeout") ?? DEFAULT_TIMEOUT_SECONDS);
  if (!(seconds > 0)) throw new UsageError("A hook's timeout must be a number of seconds above zero.");
  return {
    command: args ? [command, ...args].map((word) => asWord(String(word))).join(" ") : command,
    conditions:
      condition === undefined
        ? undefined
        : String(condition)
            .split(/(?<=\))\s*\|+\s*(?=\w+\()/)
            .map((rule) => parseRule(rule).text),
    timeoutMs: Math.ceil(Math.min(seconds, MAX_TIMEOUT_SECONDS) * 1000),
  };
}

/** With `args` no shell reads the words, and only Claude Code's own placeholders are filled in. */
const asWord = (word: string) =>
  word
    .split(/(\$\{CLAUDE_\w+\})/)
    .map((part, index) => (index % 2 ? `"${part}"` : quoteWord(part)))
    .join("");
