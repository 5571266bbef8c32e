import { isDeepStrictEqual } from "node:util";
import type { HookEvent, HookName, HookShapes } from "../../protocol/extension.ts";
import { isRecord } from "../../system/is-record.ts";

const KEYS: Record<HookName, string[]> = {
  tool_call: ["block", "reason"],
  tool_result: ["content", "details", "isError"],
  context: ["messages"],
  before_compact: ["summary", "instructions"],
  select_model: ["model"],
};

/** What a handler has returned. Throws for what would have no effect, since its author meant it to have one. */
export function checkedResult<Name extends HookName>(
  event: HookEvent<Name>,
  given: unknown,
): HookShapes[Name]["result"] {
  const keys = KEYS[event.type];
  const shape = `Return nothing, or an object with ${keys.join(" or ")}.`;
  if (!given) return {}; // As from `isGuarded && { block: true }`.
  const result = event.type === "select_model" && typeof given === "string" ? { model: given } : given;
  if (!isRecord(result))
    throw new Error(`The hook returned ${Array.isArray(result) ? "a list" : `a ${typeof result}`}. ${shape}`);
  // A call that is blocked needs no more, and a handler may hand back the rest of its event.
  if (event.type === "tool_call" && result.block) return result;
  // Pi's own, of which only `content` is for the model.
  const ignored = event.type === "tool_result" ? ["structuredContent", "usage"] : [];
  for (const [key, value] of Object.entries(result)) {
    if (![...keys, ...ignored].includes(key) && !isDeepStrictEqual(value, Reflect.get(event, key)))
      throw new Error(`The hook returned "${key}", which has no effect. ${shape}`);
  }
  return result;
}
