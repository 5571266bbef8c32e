// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the placeholders under test
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { jsonIn } from "../../orchestrator/engine/agent/answer-schema.ts";
import { schemaErrors } from "../../orchestrator/engine/agent/schema-errors.ts";
import { Fields, splitFrontMatter } from "../../orchestrator/settings/front-matter.ts";
import { Placeholders } from "../../orchestrator/settings/templates/placeholders.ts";
import { splitBody } from "../../orchestrator/settings/templates/shell-lines.ts";
import { parseYaml } from "../../orchestrator/settings/yaml.ts";
import { matchesPath, pathContextOf } from "../../protocol/rules/path-pattern.ts";
import { parseRule } from "../../protocol/rules/rule.ts";
import { couldMatchWildcard, matchesWildcard } from "../../protocol/rules/wildcard.ts";
import { UsageError } from "../../system/errors.ts";

const SEARCH = { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 200) };
const COMMON = [" ", "\n", "\r", "\t", "\u2028", "\ud83d", "\\", '"', "'", "a", "1"];

/** Text made of a parser's own tokens and of any characters, with a few pieces repeated `repeats` times. */
function textOf(tokens, repeats) {
  const piece = fc.oneof(
    { weight: 8, arbitrary: fc.constantFrom(...tokens, ...COMMON) },
    fc.string({ unit: "binary", maxLength: 3 }),
  );
  const run = piece.map((text) => text.repeat(repeats));
  return fc.array(fc.oneof({ weight: 20, arbitrary: piece }, run), { maxLength: 20 }).map((all) => all.join(""));
}

function onlyOwnErrors(texts, parse) {
  const property = fc.property(fc.tuple(...texts), (given) => {
    try {
      parse(...given);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
    }
  });
  return fc.assert(property, SEARCH);
}

const template = textOf(
  [
    "$",
    "$0",
    "$1",
    "$@",
    "$ARGUMENTS",
    "[0]",
    "${",
    "${1:-",
    "${@:2",
    "${0}",
    ":",
    "}",
    "\\",
    " !`",
    "`",
    "```!\n",
    "awk '",
    "'",
    '"',
  ],
  20_000,
);

function fillTemplate(body: string, args: string): string {
  const placeholders = new Placeholders({ kind: "template", body, fields: new Fields("", []), variables: {} }, args);
  const parts = splitBody(body).map(({ kind, text }) =>
    kind === "text" ? placeholders.inText(text) : placeholders.inShell(text).pieces,
  );
  return JSON.stringify([parts, placeholders.unused]);
}

test("templates", () => onlyOwnErrors([template, template], fillTemplate));

test("a template loses none of its arguments", async () => {
  const words = ["one", "two", "three", "four"];
  await onlyOwnErrors([template], (text) => {
    const filled = fillTemplate(text, words.join(" "));
    expect(words.filter((word) => !filled.includes(word))).toEqual([]);
  });
});

test("rules", async () => {
  const text = textOf(["*", "**/", "/", "~", "..", "?", "[", "]", "{", ",", "}", "(", ")", "!", "+(", "|"], 1000);
  const paths = pathContextOf({ cwd: import.meta.dirname, project: import.meta.dirname });
  await onlyOwnErrors([textOf(["bash", "(", ")", "*"], 50_000)], parseRule);
  await onlyOwnErrors([text, text], (written, subject) => {
    const { pattern = "*" } = parseRule(`read(${written})`);
    if (matchesWildcard(pattern, subject)) expect(couldMatchWildcard(pattern, subject)).toBe(true);
    matchesPath(pattern, `${import.meta.dirname}/src/a.ts`, paths);
  });
});

test("YAML and front matter", async () => {
  const tokens = ["tools: ", "description: ", "- ", "? ", ": ", "&a ", "*a", "<<: ", "!!set ", "!!binary ", "[", "]"];
  const text = textOf([...tokens, "{", "}", "|", "#", "(", "---\n", "<example>", "</example>", "__proto__: "], 1500);
  await onlyOwnErrors([text], parseYaml);
  await onlyOwnErrors([text], (head) => {
    const fields = new Fields(splitFrontMatter(`---\n${head}\n---\n`).head, ["tools", "description"]);
    return [fields.text("description"), fields.list("tools")];
  });
});

test("answers in fences", async () => {
  const text = textOf(["```", "```json\n", "[", "]", "{", "}", '{"a":', ",", "null"], 100_000);
  await onlyOwnErrors([text], (answer) => schemaErrors(jsonIn(answer), { items: { $ref: "#" } }));
  await onlyOwnErrors([fc.json()], (json) => expect(jsonIn(`\`\`\`json\n${json}\n\`\`\`\n`)).toBe(json));
});
