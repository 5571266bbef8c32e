import { parseJson } from "../../system/text/parse-json.ts";

/** A call that the model wrote out lies near the end of its reply, and a longer text is slow to search. */
const SEARCHED = 200_000;

/** How a call opens in each family's chat template. One with no markup of its own must name a tool. */
const OPENING = new RegExp(
  [
    /<(?:\w+:)?(?:function_calls>\s*<(?:\w+:)?invoke|invoke) name=/, // Claude, MiniMax
    /<(?:\w+:)?(?:tool_call|tool_use|function_call|tools)>\s*(?:[[{]|<(?:function|name|tool_name|invoke)|[\w.-]+\s*(?:<arg_key>|[({]|<\/))/, // Qwen, Hermes, GLM
    /<function=[\w.-]+>|<\|python_tag\|>(?:\{|[\w.]+\()|\[(?<python>\w+)\((?:\w+=|\))/, // Qwen Coder, Llama
    /\[TOOL_(?:CALLS|REQUEST)\]\s*(?:[[{]|[\w.-]+[[{])/, // Mistral, LM Studio
    /<[|｜](?:tool[_▁]calls?[_▁](?:section_)?(?:begin|start)|DSML)[|｜]|<\|tool_call>call:/, // DeepSeek, Kimi, Gemma
    /(?:<\|channel\|>\w+ )?to=functions\.[\w.-]+/, // gpt-oss
    /\{\s*"(?:type": ?"function",\s*")?(?:name|tool)": ?"(?<json>[\w.-]+)",\s*"(?:arguments|parameters|args|input)": ?["{]/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "g",
);
const FENCE = /^[ \t]*(`{3,}|~{3,})(.*)\n([\s\S]*?)(?:^[ \t]*\1[ \t]*$|(?![\s\S]))/gm;
const CODE_IN_LINE = /`[^`\n]+`/g;
/** A quotation, a table, a list, indented code or a line of `grep`. */
const QUOTING_LINE = /^(?: {4}|\t|\s*(?:[>|]|[-*] |\d+\. |\S+:\d+:))/;
/** The last line before the call says that the model is about to act. */
const INTENT =
  /(?:\b(?:I(?: will|'ll|’ll| am going to|'m going to| need to)|let me|let's)\b|^(?:now )?(?:running|calling|executing)\b)(?!.*\b(?:know|show|quote|example|explain))/i;
const AWAITS_RESULT = /<(?:tool_response|tool_result|function_results)>|^waiting for/im;
/** Words or a full stop after the last mark that could close a call. */
const CLOSED_THEN_PROSE = /[>\]}][^<>{}[\]]*(?:\p{L}{2}[^<>{}[\]]*|\.)$/u;

/** Whether a reply with no call has tried to make one in its text. One that only quotes a call has not. */
export function isCallAsText(whole: string, tools: string[]): boolean {
  const text = whole.slice(-SEARCHED).trimEnd();
  if (tools.length === 0) return false;
  // An answer in JSON may hold anything, as a string or as one of its fields.
  const json = parseJson(text);
  return json instanceof Object ? isCall(json, tools) : hasBareCall(text, tools) || endsInFencedCall(text, tools);
}

function hasBareCall(text: string, tools: string[]): boolean {
  const blank = (quote: string) => quote.replace(/./g, " ");
  const opening = openingIn(text.replace(FENCE, blank).replace(CODE_IN_LINE, blank), tools);
  if (!opening) return false;
  const [before, call] = [text.slice(0, opening.index), text.slice(opening.index)];
  const ownLine = before.slice(before.lastIndexOf("\n") + 1);
  if (QUOTING_LINE.test(ownLine)) return false;
  if (AWAITS_RESULT.test(call) || !CLOSED_THEN_PROSE.test(call.slice(-2000))) return true;
  // With words after it, it is a call that the model believes it has made, unless those words discuss it.
  if (/[\p{L},*"'“] *$/u.test(ownLine.slice(-100))) return false;
  return announcesAction(before) || !before.trimEnd().endsWith(":");
}

/** Small models put a call in a fence, and then end their turn for its result. */
function endsInFencedCall(text: string, tools: string[]): boolean {
  const fence = [...text.matchAll(FENCE)].at(-1);
  if (!fence || fence.index + fence[0].length < text.length) return false;
  const [language = "", code = ""] = fence.slice(2).map((part) => part.trim());
  const before = text.slice(0, fence.index);
  const looksLikeCall =
    /^tool_(code|call)$/.test(language) || isCall(parseJson(code), tools) || openingIn(code, tools)?.index === 0;
  return looksLikeCall && (before.trim() === "" || announcesAction(before));
}

const announcesAction = (before: string) => INTENT.test(before.trimEnd().slice(-400).split("\n").at(-1) ?? "");

function openingIn(text: string, tools: string[]): RegExpExecArray | undefined {
  return text.matchAll(OPENING).find(({ groups = {} }) => {
    const name = groups.python ?? groups.json;
    return name === undefined || tools.includes(name);
  });
}

/** A call in JSON: alone, first in a list, or wrapped as the APIs wrap it. */
function isCall(value: unknown, tools: string[], depth = 0): boolean {
  if (typeof value !== "object" || value === null || depth > 4) return false;
  const { name, tool, ...fields } = value as Record<string, unknown>;
  if (tools.includes(String(name ?? tool)))
    return ["arguments", "parameters", "args", "input"].some((key) => key in fields);
  return ["0", "function", "function_call", "tool_call", "tool_calls"].some((key) =>
    isCall(fields[key], tools, depth + 1),
  );
}
