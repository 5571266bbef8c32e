/** A call that the model wrote out lies near the end of its reply, and a longer text is slow to search. */
const SEARCHED = 200_000;

/** How a call opens in each family's chat template. */
const OPENING = new RegExp(
  [
    /<(?:\w+:)?(?:function_calls>\s*<(?:\w+:)?invoke|invoke) name=/, // Claude, MiniMax
    /<(?:\w+:)?(?:tool_call|tool_use|function_call|tools)>\s*(?:[[{]|<(?:function|name|tool_name|invoke)|[\w.-]+\s*(?:<arg_key>|[({]|<\/))/, // Qwen, Hermes, GLM
    /<function=[\w.-]+>|<\|python_tag\|>/, // Qwen Coder, Llama
    /\[TOOL_(?:CALLS|REQUEST)\]\s*(?:[[{]|[\w.-]+[[{])/, // Mistral, LM Studio
    /<[|｜](?:tool[_▁]calls?[_▁](?:section_)?(?:begin|start)|DSML)[|｜]|<\|tool_call>call:/, // DeepSeek, Kimi, Gemma
    /(?:<\|channel\|>\w+ )?to=functions\.[\w.-]+/, // gpt-oss
    /\{\s*"(?:type": ?"function",\s*")?(?:name|tool)": ?"(?<tool>[\w.-]+)",\s*"(?:arguments|parameters|args|input)": ?["{]/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "g",
);
const FENCE = /^ {0,3}(`{3,}|~{3,}).*\n([\s\S]*?)(?:^ {0,3}\1[ \t]*$|(?![\s\S]))/gm;
const QUOTED_IN_LINE = /`[^`\n]+`|^ {0,3}>.*/gm;
/** The last sentence before the call says that the model is about to act. */
const INTENT =
  /\b(?:I(?: will|'ll|’ll| am going to|'m going to| need to)|let me|let's)\b(?![^\n]*\b(?:show|quote|example|explain))[^\n]{0,300}\s*$/i;
const INVENTED_RESULT = /<(?:tool_response|tool_result|function_results)>/;
/** Words after the last mark that could close a call. */
const CLOSED_THEN_PROSE = /(?:<\/[\w:]+>|[|｜]>|[\]}])[^<>{}[\]]*\p{L}{2}[^<>{}[\]]*$/u;

/** Whether a reply with no call has tried to make one in its text. One that only quotes a call has not. */
export function isCallAsText(whole: string, tools: string[]): boolean {
  const text = whole.slice(-SEARCHED).trim();
  // Plain JSON is a call only if it names a tool, and markup whatever it names.
  const openingIn = (part: string) =>
    part.matchAll(OPENING).find(({ groups }) => !groups?.tool || tools.includes(groups.tool));
  if (tools.length === 0 || !openingIn(text)) return false;

  const blank = (quote: string) => " ".repeat(quote.length);
  const opening = openingIn(text.replace(FENCE, blank).replace(QUOTED_IN_LINE, blank));
  if (opening) {
    const [before, call] = [text.slice(0, opening.index), text.slice(opening.index)];
    const isInSentence = /[\p{L},] *["'“]?$/u.test(before);
    if (INVENTED_RESULT.test(call) || (!isInSentence && INTENT.test(before.slice(-400)))) return true;
    const isDiscussed = CLOSED_THEN_PROSE.test(call.slice(-2000)) && /:\s*$/.test(before.slice(-100));
    return !isInSentence && !isDiscussed && !isInsideJson(before, opening.groups?.tool);
  }
  // Small models put a call in a fence, and then end their turn for its result.
  const fence = [...text.matchAll(FENCE)].at(-1);
  if (!fence || fence.index + fence[0].length < text.length) return false;
  const inFence = openingIn(fence[2]?.trimStart() ?? "");
  if (inFence?.index !== 0) return false;
  return (
    (fence.index === 0 && inFence.groups?.tool !== undefined) || INTENT.test(text.slice(0, fence.index).slice(-400))
  );
}

/** An answer in JSON may hold anything, as a string or as one of its fields. */
function isInsideJson(before: string, tool: string | undefined): boolean {
  return /^[[{]/.test(before) && (tool === undefined || !/^(\[|\{\s*"(function|tool_call)":)\s*$/.test(before));
}
