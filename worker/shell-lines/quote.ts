import { forEachChild, parse, type SyntaxNode } from "unbash";
import type { ShellLine, Value } from "../../protocol/shell-lines.ts";
import { UsageError } from "../../system/errors.ts";
import { clipLine } from "../../system/text/clip.ts";
import { quoteWord } from "../../system/text/shell-word.ts";
import { type Step, stepsOf } from "../rules/shell-steps.ts";
import { innerOf } from "../rules/wrappers.ts";

/** Nothing in it means anything to a shell, wherever it stands. */
const PLAIN = /^[\w./@:+,-]*$/;
/** The parts of a word that leave the quoting of what is in them as it is. */
const WORD_PARTS = ["Literal", "SingleQuoted", "DoubleQuoted"];

/**
 * The line with each value quoted for the place where it stands, so that none becomes code. The values are spelt out,
 * and not passed in variables, because the rules must see them.
 */
export function commandOf({ pieces }: ShellLine): string {
  const stem = `v${crypto.randomUUID().slice(-12)}`;
  const markerOf = (index: number) => `${stem}_${index}_`;
  const marked = pieces.map((piece, index) => (typeof piece === "string" ? piece : markerOf(index))).join("");
  const [tree, steps] = [parse(marked), stepsOf(marked)];
  const quoted = pieces.map((piece, index) => {
    if (typeof piece === "string") return piece;
    const marker = markerOf(index);
    if (piece.isArgument && steps.some((step) => runsAsCode(step, marker)))
      throw new UsageError("It would run an argument as a command, and an argument is only ever text.");
    const isNested = steps.some((step) => isInScript(step, marker));
    const text = quoteAt(isNested ? [] : pathTo(marker, tree), piece);
    if (text !== undefined && !hasActiveIndex(piece.text)) return text;
    throw new UsageError(`The shell would read ${JSON.stringify(clipLine(piece.text, 100))} as code there.`);
  });
  return quoted.join("");
}

/** Bash runs what is in an array's index wherever it takes a text for a number or a name, however that was quoted. */
const hasActiveIndex = (text: string) => /`|\$[({]/.test(/\w\[.*/s.exec(text)?.[0] ?? "");

/** What reaches an opaque step, such as `| sh`, cannot be told. */
const runsAsCode = (step: Step, marker: string) =>
  step.kind === "opaque" || (step.kind === "command" && step.words[0]?.startsWith(marker));

/** As in `bash -c`, where a second shell reads the word again. */
const isInScript = (step: Step, marker: string) =>
  step.kind === "command" &&
  innerOf(step.words).some(
    (inner) => inner.kind === "input" || (inner.kind === "script" && inner.script.includes(marker)),
  );

/** The nodes that hold the marker, the innermost first. Empty for one in a comment. */
function pathTo(marker: string, node: SyntaxNode): SyntaxNode[] {
  let path: SyntaxNode[] = [];
  forEachChild(node, (child) => {
    if (path.length === 0) path = pathTo(marker, child);
  });
  return path.length > 0 || ("text" in node && node.text.includes(marker)) ? [...path, node] : [];
}

/** Undefined where no quoting would hold. */
function quoteAt(path: SyntaxNode[], { words, text }: Value): string | undefined {
  const depth = path.findIndex(({ type }) => !WORD_PARTS.includes(type));
  const [owner, parent] = path.slice(depth);
  const isIn = (type: SyntaxNode["type"]) => path.slice(0, depth).some((node) => node.type === type);
  if (endsHereDoc(path, text)) return undefined;
  if (path.some(isReadAgain) || (owner?.type !== "Word" && owner?.type !== "HereDocBody"))
    return PLAIN.test(text) ? text : undefined;
  if (parent?.type === "HereDoc") return parent.delimiter?.quoted ? text : text.replace(/[\\$`]/g, "\\$&");
  if (isIn("SingleQuoted")) return text.replaceAll("'", "'\\''");
  if (isIn("DoubleQuoted")) return text.replace(/[\\$`"]/g, "\\$&");
  // Elsewhere a second word might be a command, as in `name=a b`.
  const takesWords = parent?.type === "Command" || parent?.type === "For" || parent?.type === "ArrayValue";
  return (takesWords || words.length < 2 ? words : [words.join(" ")]).map(quoteWord).join(" ");
}

/** Inside `$(…)` bash also takes `EOF)` for the end, and macOS's bash any `)`. */
function endsHereDoc(path: SyntaxNode[], text: string): boolean {
  const document = path.find((node) => node.type === "HereDoc");
  if (!document) return false;
  const isSubstituted = path.some(({ type }) => type === "CommandExpansion" || type === "ProcessSubstitution");
  return (
    (isSubstituted && text.includes(")")) || text.split("\n").some((line) => line.trim() === document.delimiter?.value)
  );
}

/** Inside these, quotes are taken off early or count for nothing. */
const isReadAgain = (node: SyntaxNode) =>
  node.type.startsWith("Arithmetic") ||
  node.type === "ParameterExpansion" ||
  (node.type === "CommandExpansion" && node.text.startsWith("`"));
