import { isAlias, isCollection, isNode, isPair, isScalar, LineCounter, parseDocument, visit, type YAMLMap } from "yaml";
import { messageOf, UsageError } from "../../system/errors.ts";
import { withoutLogins } from "./validate.ts";

/** Of anchors and aliases together. The library looks through all of them for each alias. */
const MAX_ALIASES = 2000;
const MAX_GROWTH = 100;
const MAX_EXPANDED_LENGTH = 4 * 1024 * 1024;

export class AliasLimitError extends UsageError {}

export function parseYaml(text: string): unknown {
  const { stackTraceLimit } = Error;
  try {
    // The parser makes an error for each wrong character, and their stacks would be most of its time.
    Error.stackTraceLimit = 0;
    return parse(text);
  } catch (error) {
    // Such as an alias with no anchor, or nesting that is too deep for the stack.
    throw error instanceof UsageError
      ? error
      : new UsageError(`The text is not valid YAML. ${withoutLogins(messageOf(error))}.`);
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

function parse(text: string): unknown {
  // Text pasted from a web page has no-break spaces, which look like indentation and are not.
  const spaced = text.replaceAll("\u00a0", " ");
  const lineCounter = new LineCounter();
  // The parser's own check for repeated keys is quadratic, and so is its quoting of a long line for each error in it.
  const options = { merge: true, uniqueKeys: false, prettyErrors: false, lineCounter, logLevel: "error" } as const;
  const document = parseDocument(spaced, options);
  const [error] = document.errors;
  if (error) {
    const { line, col } = lineCounter.linePos(error.pos[0]);
    throw new UsageError(`The text is not valid YAML. ${withoutLogins(error.message)} at line ${line}, column ${col}.`);
  }
  visit(document, { Map: (_, map) => checkUnique(map), Pair: (_, { key }) => checkPlain(key) });
  checkAliases(document.contents, Math.min(MAX_GROWTH * text.length, MAX_EXPANDED_LENGTH));
  return document.toJS({ maxAliasCount: -1 });
}

/** Works out how long the text would be with its aliases written out, without writing them out. */
function checkAliases(root: unknown, maxLength: number): void {
  const anchored = new Map<string, number>();
  let count = 0;
  const measure = (node: unknown): number => {
    if (isPair(node)) return measure(node.key) + measure(node.value);
    if (!isNode(node)) return 0;
    if ((isAlias(node) || node.anchor) && ++count > MAX_ALIASES)
      throw new AliasLimitError(
        "The YAML has over 2,000 anchors and aliases, which is the limit. Write the values out.",
      );
    if (isAlias(node)) return anchored.get(node.source) ?? 0;
    // An alias inside its own anchor never ends.
    if (node.anchor) anchored.set(node.anchor, Number.POSITIVE_INFINITY);
    const length = isCollection(node)
      ? node.items.map(measure).reduce((sum, each) => sum + each, 1)
      : 1 + (node.source?.length ?? 0);
    if (node.anchor) anchored.set(node.anchor, length);
    return length;
  };
  if (measure(root) > maxLength && count > 0)
    throw new AliasLimitError("The aliases expand past the limit of 4 MB, or of 100 times its size. Use fewer.");
}

/** The library would write such a key out as text, in a time that doubles with each level. */
function checkPlain(key: unknown): void {
  if (isCollection(key)) throw new UsageError("The YAML has a list or a map as a key. Put that text in quotes.");
}

function checkUnique({ items }: YAMLMap): void {
  const seen = new Set<unknown>();
  for (const { key } of items) {
    const name = isScalar(key) ? key.value : key;
    if (seen.has(name)) throw new UsageError(`The YAML has "${withoutLogins(String(name))}" twice. Keep one.`);
    seen.add(name);
  }
}
