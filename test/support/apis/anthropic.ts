import { textOf } from "../../../library/scripted-model/openai-chat.ts";
import { piecesOf } from "../../../library/scripted-model/server.ts";
import { checkPairs, demand, namedFrame as frame, sealOf } from "./wire.ts";

export const anthropic = {
  path: "/v1/messages",
  ping: frame("ping"),
  errorBody: (error) => ({ type: "error", error }),
  errorFrame: (message) => frame("error", { error: { type: "overloaded_error", message } }),
  check,
  read,
  frames,
};

const blocksOf = ({ content }) => (typeof content === "string" ? [{ type: "text", text: content }] : content);

function check({ messages, max_tokens, tools = [] }) {
  demand(max_tokens > 0, "max_tokens is required");
  demand(messages[0]?.role === "user" && messages.at(-1).role === "user", "the user must speak first and last");
  for (const { name, input_schema: schema } of tools) {
    demand(/^[\w-]{1,128}$/.test(name), `the tool name ${name} is not valid`);
    demand(schema.type === "object" && !(schema.anyOf ?? schema.oneOf ?? schema.allOf), `${name} needs a plain schema`);
  }
  for (const message of messages) demand(blocksOf(message).length > 0, "a message has no content");
  for (const block of messages.flatMap(blocksOf)) {
    if (block.type === "text") demand(block.text.trim(), "a text block is blank");
    if (block.type === "thinking") demand(block.signature === sealOf(block.thinking), "thinking has been altered");
    if (block.type === "tool_use") demand(/^[\w-]{1,64}$/.test(block.id), `the id ${block.id} is not valid`);
  }
  checkPairs(
    messages.flatMap((message) =>
      blocksOf(message).map((block) => ({ role: message.role, call: block.id, result: block.tool_use_id })),
    ),
  );
}

function read({ model, system, messages, tools = [] }) {
  const userParts = (message) =>
    blocksOf(message).map((block) =>
      block.type === "tool_result"
        ? { role: "tool", text: textOf(block.content) }
        : { role: "user", text: block.text ?? "" },
    );
  return {
    model,
    system: textOf(system),
    messages: messages.flatMap((message) =>
      message.role === "user" ? userParts(message) : { role: "assistant", text: textOf(message.content) },
    ),
    tools: tools.map(({ name }) => name),
  };
}

function frames({ model, reasoning, text, calls, usage, cutOff }) {
  const deltas = (type, field, whole) => piecesOf(whole).map((piece) => ({ type, [field]: piece }));
  const blocks = [
    reasoning && [
      { type: "thinking", thinking: "", signature: "" },
      ...deltas("thinking_delta", "thinking", reasoning),
      { type: "signature_delta", signature: sealOf(reasoning) },
    ],
    text && [{ type: "text", text: "" }, ...deltas("text_delta", "text", text)],
    ...calls.map(({ id, name, json }) => [
      { type: "tool_use", id, name, input: {} },
      ...deltas("input_json_delta", "partial_json", json),
    ]),
  ].filter(Boolean);
  const { input = 0, cachedInput = 0, cacheWrite = 0, output = 0 } = usage ?? {};
  const counts = usage && {
    input_tokens: input - cachedInput - cacheWrite,
    cache_read_input_tokens: cachedInput,
    cache_creation_input_tokens: cacheWrite,
    output_tokens: 1,
  };
  const stop_reason = cutOff ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn";

  return {
    opening: frame("message_start", {
      message: { id: "msg_scripted", type: "message", role: "assistant", model, content: [], usage: counts },
    }),
    content: blocks.flatMap(([content_block, ...rest], index) => [
      frame("content_block_start", { index, content_block }),
      ...rest.map((delta) => frame("content_block_delta", { index, delta })),
      frame("content_block_stop", { index }),
    ]),
    closing:
      frame("message_delta", { delta: { stop_reason }, usage: usage && { output_tokens: output } }) +
      frame("message_stop"),
  };
}
