import { openaiChat as wire } from "../../../library/scripted-model/openai-chat.ts";
import { checkPairs, demand } from "./wire.ts";

export const openaiChat = {
  ...wire,
  path: "/v1/chat/completions",
  ping: ": ping\n\n",
  errorBody: (error) => ({ error }),
  errorFrame: (message) => `data: ${JSON.stringify({ error: { type: "server_error", message } })}\n\n`,
  check,
};

function check({ messages, tools }) {
  demand(tools?.length !== 0, "tools must not be an empty list");
  for (const { function: tool } of tools ?? []) {
    demand(/^[\w-]{1,64}$/.test(tool.name), `the tool name ${tool.name} is not valid`);
  }
  for (const { role, content, tool_calls: calls } of messages) {
    demand(calls?.length !== 0, "tool_calls must not be an empty list");
    demand(calls || (content ?? null) !== null, `a message of the ${role} has no content`);
    for (const { id } of calls ?? []) demand(id?.length <= 40, `the id ${id} is not valid`);
  }
  checkPairs(
    messages.flatMap(
      ({ role, tool_calls, tool_call_id }) =>
        tool_calls?.map(({ id }) => ({ role, call: id })) ?? { role, result: tool_call_id },
    ),
  );
}
