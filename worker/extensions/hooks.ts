import { isDeepStrictEqual } from "node:util";
import type { Conversation, ToolResult } from "../../protocol/conversation.ts";
import type { CallEvent, ExtensionContext, Handler, HookEvent, HookName } from "../../protocol/extension.ts";
import { Failed } from "../../protocol/failure.ts";
import { piSpelling } from "../../protocol/rules/tool-name.ts";
import { messageOf } from "../../system/errors.ts";
import { clipLine } from "../../system/text/clip.ts";
import { withinLimit } from "../calls/time-limit.ts";
import { contentOf, resultOf } from "../content.ts";
import type { Hooks } from "../hooks.ts";
import { checkedResult } from "./hook-result.ts";
import type { Registry } from "./load.ts";
import { conversationFrom, messagesOf } from "./messages.ts";
import { detailsOf } from "./tool.ts";

/** The hook may have been there to hide a secret, and what has been sent cannot be taken back. */
const WITHHELD = "This call may have run, but its result is withheld, because an extension's tool_result hook failed.";

export interface Setting {
  context: Omit<ExtensionContext, "signal">;
  limitMs: number;
  warn(message: string): void;
  /** Aborts when no handler can be relied on any more. */
  broken: AbortSignal;
  isPis(file: string): boolean;
}

/** Runs the extensions' handlers. Each gets a copy of its event, so one that fails or runs late has changed nothing. */
export function hooksOf(
  { handlers, switches }: Registry,
  { context, limitMs, warn, broken, isPis }: Setting,
): Omit<Hooks, "inTrace" | "at"> {
  async function ask<Name extends HookName>(handler: Handler<Name>, event: HookEvent<Name>) {
    const given = await withinLimit(limitMs, async (signal) => handler(event, { ...context, signal }));
    broken.throwIfAborted();
    return checkedResult(event, given);
  }

  /** A guard that was written for Pi knows an MCP tool by Pi's name for it. */
  const nameFor = (file: string, { toolName }: CallEvent) =>
    toolName.startsWith("mcp__") && isPis(file) ? piSpelling(toolName) : toolName;

  /** Hands a value from handler to handler, on its way to a model request. */
  async function chain<Name extends HookName, Value>(
    name: Name,
    first: Value,
    step: (value: Value, handler: Handler<Name>) => Promise<Value>,
  ): Promise<Value> {
    let value = first;
    for (const { file, handler } of handlers[name]) {
      value = await step(value, handler).catch((error) => {
        const message = `The ${name} hook of ${file} failed, so no request was sent: ${clipLine(messageOf(error), 300)}`;
        throw new Failed({ cause: "setup", message });
      });
    }
    return value;
  }

  // Reasoning is bound to the history that produced it, so after one changed request none of it can be sent back.
  let isRewritten = false;
  const rewrite = (conversation: Conversation) =>
    chain("context", conversation, async (current, handler) => {
      const event = { type: "context" as const, messages: messagesOf(current) };
      const { messages = event.messages } = await ask(handler, event);
      if (!isRewritten && isDeepStrictEqual(messages, messagesOf(current))) return current;
      const rewritten = conversationFrom(messages);
      isRewritten = true;
      return rewritten;
    });

  return {
    filtersResults: handlers.tool_result.length > 0,
    filter: rewrite,

    async beforeCall(call) {
      let { input } = call;
      for (const { file, handler } of handlers.tool_call) {
        const event = {
          type: "tool_call" as const,
          ...call,
          toolName: nameFor(file, call),
          input: structuredClone(input),
        };
        const { block, reason } = await ask(handler, event).catch((error) => {
          throw new Error(`This call was blocked, because the tool_call hook of ${file} failed: ${messageOf(error)}`);
        });
        if (block) throw new Error(`This call was blocked by an extension. ${reason ?? ""}`.trim());
        if (!isDeepStrictEqual(event.input, input)) input = JSON.parse(JSON.stringify(event.input ?? null));
      }
      if (switches.inactive.has(call.toolName)) throw new Error(`An extension has switched ${call.toolName} off.`);
      return { input };
    },

    async afterCall(call, first) {
      let result = first;
      for (const { file, handler } of handlers.tool_result) {
        const event = {
          type: "tool_result" as const,
          ...structuredClone(call),
          toolName: nameFor(file, call),
          content: contentOf(result),
          details: detailsOf.get(result),
          isError: result.isError ?? false,
        };
        try {
          const { content = event.content, isError, details } = await ask(handler, event);
          result = { ...resultOf(content), isError: Boolean(isError ?? event.isError), found: result.found };
          detailsOf.set(result, details ?? event.details);
        } catch (error) {
          warn(`The tool_result hook of ${file} failed, so a result was withheld: ${withoutWordsOf(first, error)}`);
          return { text: WITHHELD, isError: true };
        }
      }
      return result;
    },

    async beforeRequest(whole, usual, tokens) {
      const conversation = await rewrite(whole);
      const model = await chain("select_model", usual, async (model, handler) => {
        const choice = await ask(handler, { type: "select_model", model, tokens, messages: messagesOf(conversation) });
        return textOr(model, choice.model);
      });
      return { conversation, model: model === usual ? undefined : model };
    },

    beforeCompaction: (conversation, { instructions }) =>
      chain("before_compact", { summary: "", instructions: instructions ?? "" }, async (plan, handler) => {
        const event = { messages: messagesOf(conversation), instructions: plan.instructions || undefined };
        const { summary, instructions } = await ask(handler, { type: "before_compact", ...event });
        return { summary: textOr(plan.summary, summary), instructions: textOr(plan.instructions, instructions) };
      }),
  };
}

/** An error often quotes its input, as that of `JSON.parse` does, and a warning is stored. */
function withoutWordsOf({ text }: ToolResult, error: unknown): string {
  return clipLine(messageOf(error), 300).replace(/[\p{L}\p{N}]{2,}/gu, (word) => (text.includes(word) ? "…" : word));
}

function textOr(otherwise: string, given: unknown): string {
  if (given === undefined || given === null) return otherwise;
  if (typeof given !== "string") throw new Error(`The hook gave a value of type ${typeof given} in place of a text.`);
  return given.trim().toWellFormed() || otherwise;
}
