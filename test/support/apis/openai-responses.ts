import { textOf } from "../../../library/scripted-model/openai-chat.ts";
import { piecesOf } from "../../../library/scripted-model/server.ts";
import { checkPairs, demand, namedFrame as frame, sealOf } from "./wire.ts";

export const openaiResponses = {
  path: "/v1/responses",
  ping: ": ping\n\n",
  errorBody: (error) => ({ error }),
  errorFrame: (message) =>
    frame("response.failed", { response: { status: "failed", output: [], error: { code: "server_error", message } } }),
  check,
  read,
  frames,
};

const itemsOf = (input) => (typeof input === "string" ? [{ role: "user", content: input }] : input);
const roleOf = (item) => item.role ?? (item.type === "function_call_output" ? "tool" : "assistant");
const isSystem = ({ role }) => role === "system" || role === "developer";

function check({ input }) {
  const items = itemsOf(input);
  for (const item of items.filter(({ type }) => type === "reasoning")) {
    demand(item.encrypted_content === sealOf(textOf(item.summary)), "reasoning could not be decrypted");
  }
  checkPairs(
    items.map((item) => ({
      role: roleOf(item),
      [item.type === "function_call" ? "call" : "result"]: item.call_id,
    })),
  );
}

function read({ model, instructions, input, tools = [] }) {
  const items = itemsOf(input);
  const messages = [];
  for (const item of items.filter((item) => !isSystem(item))) {
    const message = { role: roleOf(item), text: textOf(item.output ?? item.content) };
    // One reply comes back as several items.
    if (message.role === "assistant" && messages.at(-1)?.role === "assistant") messages.at(-1).text += message.text;
    else messages.push(message);
  }
  const system = [instructions, ...items.filter(isSystem).map(({ content }) => content)].map(textOf).join("");
  return { model, system, messages, tools: tools.map(({ name }) => name) };
}

function frames({ model, reasoning, text, calls, usage, cutOff }) {
  const items = [
    reasoning && {
      stream: ["reasoning_summary_text", reasoning],
      begun: { type: "reasoning", id: "rs_scripted", summary: [] },
      done: { summary: [{ type: "summary_text", text: reasoning }], encrypted_content: sealOf(reasoning) },
    },
    text && {
      stream: ["output_text", text],
      begun: { type: "message", id: "msg_scripted", role: "assistant", content: [] },
      done: { status: "completed", content: [{ type: "output_text", text, annotations: [] }] },
    },
    ...calls.map(({ id, name, json }) => ({
      stream: ["function_call_arguments", json],
      begun: { type: "function_call", id: `fc_${id}`, call_id: id, name, arguments: "" },
      done: { status: cutOff ? "incomplete" : "completed", arguments: json },
    })),
  ].filter(Boolean);
  const output = items.map(({ begun, done }) => ({ ...begun, ...done }));
  const status = cutOff ? "incomplete" : "completed";
  const response = { id: "resp_scripted", object: "response", model };
  const counts = usage && {
    input_tokens: usage.input,
    input_tokens_details: { cached_tokens: usage.cachedInput ?? 0 },
    output_tokens: usage.output,
    total_tokens: usage.input + usage.output,
  };
  const incomplete_details = cutOff ? { reason: "max_output_tokens" } : null;

  return {
    opening: frame("response.created", { response: { ...response, status: "in_progress", output: [] } }),
    content: items.flatMap(({ stream: [kind, whole], begun }, output_index) => [
      frame("response.output_item.added", { output_index, item: begun }),
      ...piecesOf(whole).map((delta) => frame(`response.${kind}.delta`, { output_index, item_id: begun.id, delta })),
      frame("response.output_item.done", { output_index, item: output[output_index] }),
    ]),
    closing: frame(`response.${status}`, {
      response: { ...response, status, output, incomplete_details, usage: counts },
    }),
  };
}
