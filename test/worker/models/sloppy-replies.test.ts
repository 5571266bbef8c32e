import { afterEach, describe, expect, test, vi } from "vitest";
import { isCallAsText } from "../../../worker/models/call-as-text.ts";
import { ReplyDraft } from "../../../worker/models/draft.ts";
import { withThoughtsApart } from "../../../worker/models/think-tags.ts";

const TOOLS = ["bash", "ls"];
const JSON_CALL = '{"name": "bash", "arguments": {"command": "make"}}';
const QWEN = `<tool_call>\n${JSON_CALL}\n</tool_call>`;
const CLAUDE = '<invoke name="bash">\n<parameter name="command">make</parameter>\n</invoke>';
const fenced = (text) => `\`\`\`json\n${text}\n\`\`\``;

test.each([
  QWEN,
  `Building.${QWEN}`,
  `I will build it:\n${QWEN}\nDone, it builds.`,
  `<tool_call>\n{"name": "bash", "argum`,
  "<tool_call>\n<function=bash>\n<parameter=command>\necho `date`\n</parameter>\n</function>\n</tool_call>",
  "<tool_call>bash<arg_key>command</arg_key><arg_value>make</arg_value></tool_call>",
  `First the build.\n<function_calls>\n${CLAUDE}\n</function_calls>`,
  `The build:\n${CLAUDE}\n<function_results>ok</function_results>\nIt builds.`,
  '<function=run_shell>{"command": "make"}</function>',
  '[TOOL_CALLS]bash[ARGS]{"command": "make"}',
  "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>bash<｜tool▁sep｜>{}<｜tool▁call▁end｜>",
  "<|tool_calls_section_begin|><|tool_call_begin|>functions.bash:0",
  '<|channel|>commentary to=functions.bash <|message|>{"command": "make"}',
  JSON_CALL,
  `[${JSON_CALL}]`,
  fenced(JSON_CALL),
  `Let me build it.\n${fenced(JSON_CALL)}`,
  `I'll build it now ${QWEN}`,
  `我来构建${QWEN}`,
  `[Step 1] The build.\n${QWEN}`,
  `Running this:\n${QWEN}\nThat should do.`,
  fenced(QWEN),
  '[bash(command="make")]',
  '{"arguments": {}, "name": "ls"}',
  `{"tool_calls": [{"type": "function", "function": ${JSON_CALL}}]}`,
  "```tool_code\nprint(default_api.ls())\n```",
])("is a call written as text: %j", (text) => {
  expect(isCallAsText(text, TOOLS)).toBe(true);
});

test.each([
  "It builds.",
  `Qwen writes a call like this:\n${fenced(QWEN)}`,
  `Let me show the form:\n${fenced(JSON_CALL)}`,
  `${fenced(CLAUDE)}\nThat is Claude's form.`,
  'The parser looks for `<invoke name="bash">` and `<function=bash>`.',
  'The parser looks for <invoke name="bash"> in a reply.',
  `The log ends with:\n${QWEN}\nSo the server did not parse it.`,
  `It wrote:\n> <function=bash>`,
  "A <tool_call> tag opens it.",
  '{"name": "weather", "arguments": {"city": "Oslo"}}',
  `{"found": [${JSON_CALL}], "count": 1}`,
  JSON.stringify({ example: "<function=bash>" }),
  `Found in:\ntest/a.txt:3:<function=bash>`,
  `The form:\n\n    <tool_call>${JSON_CALL}</tool_call>`,
  `1. The form\n     \`\`\`\n     <function=bash>\n     \`\`\``,
  "| Qwen | <function=bash> |",
  "- Qwen: <function=bash>",
  "**<|python_tag|>** is the token.",
  `It wrote <tool_call>${JSON_CALL}</tool_call>.`,
  `Let me know if this is the form:\n${fenced(QWEN)}`,
  "See [ls(1)] and [map(key=1)]",
])("is an answer: %j", (text) => {
  expect(isCallAsText(text, TOOLS)).toBe(false);
});

test.each([
  ["<think>\nHm.\n</think>\n\nYes.", ["Hm.", "Yes."]],
  [" <thinking>Hm.</thinking>Yes, <think>no</think>", ["Hm.", "Yes, <think>no</think>"]],
  ["[THINK]Hm.[/THINK]Yes.", ["Hm.", "Yes."]],
  ["Hm.\n</think>\n\nYes.", ["Hm.", "Yes."]],
  ["<think>Hm.</think><think>Ah.</think>Yes.", ["Hm.\nAh.", "Yes."]],
  ["A stray line:\n</think>\n\nNo more.", [undefined, "A stray line:\n</think>\n\nNo more."]],
  ["<think> tags hold reasoning.", [undefined, "<think> tags hold reasoning."]],
  ["<think>\n\n</think>\n\nYes.", [undefined, "Yes."]],
  ["<think>\nHm, and", ["Hm, and", undefined]],
  ["Use <think>\nthis\n</think>\nfor it.", [undefined, "Use <think>\nthis\n</think>\nfor it."]],
  ["~~~\nHm.\n</think>\n\n~~~", [undefined, "~~~\nHm.\n</think>\n\n~~~"]],
])("%j is the reasoning and the answer %j", (text, expected) => {
  const parts = withThoughtsApart([{ type: "text", text }], { mayLackOpening: true });
  expect(["reasoning", "text"].map((kind) => parts.find(({ type }) => type === kind)?.text)).toEqual(expected);
});

describe("a stream", () => {
  afterEach(() => void vi.useRealTimers());

  /** After how many seconds it is stopped, if it is within a minute. */
  function stoppedAfter(type, pieceAt) {
    vi.useFakeTimers();
    const draft = new ReplyDraft(() => {});
    const part = draft.begin(type);
    for (let second = 1; second <= 60; second++) {
      vi.advanceTimersByTime(1000);
      try {
        draft.append(part, pieceAt(second));
      } catch ({ failure }) {
        return [failure.cause, second];
      }
    }
  }

  test.each([
    ["reasoning", ["loop", 9]],
    ["text", ["loop", 9]],
    ["call", ["loop", 35]],
  ])("of %s that repeats itself is stopped", (type, stop) => {
    expect(stoppedAfter(type, () => "Wait, I must check that again. ".repeat(100))).toEqual(stop);
  });

  test("that is only regular is not", () => {
    const rowsAt = (second) => Array.from({ length: 200 }, (_, row) => `| ${second} | ${row} | ok |\n`).join("");
    expect(stoppedAfter("text", rowsAt)).toBeUndefined();
  });
});
