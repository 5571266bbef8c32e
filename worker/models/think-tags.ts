import type { Part } from "../../protocol/conversation.ts";

const TAGGED = /^\s*(?:<(think|thinking|thought)>(.*?)<\/\1>|\[THINK\](.*?)\[\/THINK\])\s*/s;
const UNCLOSED = /^\s*(?:<(?:think|thinking|thought)>|\[THINK\])/;
/** Some chat templates put the opening tag in the prompt. Their models end a sentence, close it and leave a line. */
const CLOSED_ONLY = /(?<=[.!?。]\s{0,2}\n)<\/think>\n\n/;

interface Circumstances {
  cutOff: boolean;
  /** Whether the text may begin inside its reasoning. A maker's own server leaves none there, nor does a continuation. */
  mayLackOpening: boolean;
}

/** For a server that leaves a model's reasoning at the start of its text. That reasoning is not sent back. */
export function withThoughtsApart(parts: Part[], circumstances: Circumstances): Part[] {
  const first = parts.find((part) => part.type === "text");
  if (!first) return parts;
  const { thought, rest } = split(first.text, circumstances);
  if (rest === first.text) return parts;
  const apart: Part[] = thought.trim() ? [{ type: "reasoning", text: thought.trim() }] : [];
  return parts.flatMap((part) => (part === first ? [...apart, ...(rest ? [{ ...first, text: rest }] : [])] : [part]));
}

function split(text: string, { cutOff, mayLackOpening }: Circumstances): { thought: string; rest: string } {
  let [thought, rest] = ["", text];
  for (let tagged = TAGGED.exec(rest); tagged; tagged = TAGGED.exec(rest)) {
    thought += `${tagged[2] ?? tagged[3]}\n`;
    rest = rest.slice(tagged[0].length);
  }
  // An answer about these tags may begin with one, and then goes on in that line.
  const opening = UNCLOSED.exec(rest)?.[0];
  if (opening && (cutOff || rest[opening.length] === "\n"))
    return { thought: thought + rest.slice(opening.length), rest: "" };

  const end = rest === text && mayLackOpening && CLOSED_ONLY.exec(text);
  if (!end || /<think>|```|~~~/.test(text.slice(0, end.index))) return { thought, rest };
  return { thought: text.slice(0, end.index), rest: text.slice(end.index + end[0].length) };
}
