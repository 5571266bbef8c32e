import type { Part } from "../../protocol/conversation.ts";

const TAGGED = /^\s*(?:<(think|thinking|thought)>(.*?)(?:<\/\1>|$)|\[THINK\](.*?)(?:\[\/THINK\]|$))\s*/s;
/** Some chat templates put the opening tag in the prompt. A text that quotes the closing one has a fence or both. */
const CLOSED_ONLY = /^<\/think>[ \t]*$/m;

/** For a server that leaves a model's reasoning at the start of its text. That reasoning is not sent back. */
export function withThoughtsApart(parts: Part[]): Part[] {
  const first = parts.find((part) => part.type === "text");
  const [thought, rest] = (first && split(first.text)) ?? [];
  if (!first || rest === undefined) return parts;
  const apart: Part[] = thought?.trim() ? [{ type: "reasoning", text: thought.trim() }] : [];
  return parts.flatMap((part) => (part === first ? [...apart, ...(rest ? [{ ...first, text: rest }] : [])] : [part]));
}

function split(text: string): [thought: string, rest: string] | undefined {
  const tagged = TAGGED.exec(text);
  if (tagged) {
    const rest = text.slice(tagged[0].length);
    return [tagged[2] ?? tagged[3] ?? "", rest];
  }
  const end = CLOSED_ONLY.exec(text);
  const before = text.slice(0, end?.index);
  if (!end || before.includes("<think>") || before.split("```").length % 2 === 0) return undefined;
  return [before, text.slice(end.index + end[0].length).trimStart()];
}
