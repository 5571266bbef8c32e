import { isScalar, parseDocument, visit, type YAMLMap } from "yaml";
import { UsageError } from "../../protocol/errors.ts";

export function parseYaml(text: string): unknown {
  // Text pasted from a web page has no-break spaces, which look like indentation and are not.
  const spaced = text.replaceAll("\u00a0", " ");
  // The parser's own check for repeated keys is quadratic, and takes a minute on a large file.
  const document = parseDocument(spaced, { merge: true, uniqueKeys: false, logLevel: "error" });
  const [error] = document.errors;
  // The lines that the parser goes on to quote might hold a token.
  if (error) throw new UsageError(`It is not valid YAML. ${error.message.split(":\n")[0]}.`);
  visit(document, { Map: (_, map) => checkUnique(map) });
  return document.toJS();
}

function checkUnique({ items }: YAMLMap): void {
  const seen = new Set<unknown>();
  for (const { key } of items) {
    const name = isScalar(key) ? key.value : key;
    if (seen.has(name)) throw new UsageError(`It has "${name}" twice. Keep one.`);
    seen.add(name);
  }
}
