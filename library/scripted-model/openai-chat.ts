import type { Answer, Prompt } from "./script.ts";
import { piecesOf } from "./server.ts";

type MessageContent = string | { text?: string }[] | null | undefined;

interface Body {
  model: string;
  messages: { role: "system" | "developer" | "user" | "assistant" | "tool"; content: MessageContent }[];
  tools?: { function: { name: string } }[];
}

export const openaiChat = { read, frames };

function read(body: unknown): Prompt {
  const { model, messages, tools = [] } = body as Body;
  const prompt: Prompt = { model, system: "", messages: [], tools: tools.map((tool) => tool.function.name) };
  for (const { role, content } of messages) {
    if (role === "system" || role === "developer") prompt.system += textOf(content);
    else prompt.messages.push({ role, text: textOf(content) });
  }
  return prompt;
}

function frames({ model, reasoning = "", text, calls, usage, cutOff }: Answer) {
  const frame = (fields: object) =>
    `data: ${JSON.stringify({ id: "scripted", object: "chat.completion.chunk", created: 0, model, ...fields })}\n\n`;
  const delta = (delta: object, finish: string | null = null) =>
    frame({ choices: [{ index: 0, delta, finish_reason: finish }] });
  const counts = usage && {
    prompt_tokens: usage.input,
    completion_tokens: usage.output,
    total_tokens: usage.input + usage.output,
    prompt_tokens_details: { cached_tokens: usage.cachedInput ?? 0 },
  };

  return {
    opening: delta({ role: "assistant", content: "" }),
    content: [
      ...piecesOf(reasoning).map((piece) => delta({ reasoning_content: piece })),
      ...piecesOf(text).map((piece) => delta({ content: piece })),
      ...calls.flatMap(({ id, name, json }, index) => [
        delta({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }),
        ...piecesOf(json).map((piece) => delta({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ]),
    ],
    closing: [
      delta({}, cutOff ? "length" : calls.length > 0 ? "tool_calls" : "stop"),
      counts ? frame({ choices: [], usage: counts }) : "",
      "data: [DONE]\n\n",
    ].join(""),
  };
}

/** All three APIs write content as a string or as a list of parts. */
export function textOf(content: MessageContent): string {
  return typeof content === "string" ? content : (content ?? []).flatMap((part) => part.text ?? []).join("\n");
}
