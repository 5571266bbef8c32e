import { expect, test } from "vitest";
import { Fields } from "../../../orchestrator/settings/front-matter.ts";
import { parseYaml } from "../../../orchestrator/settings/yaml.ts";

const lines = (count, line) => Array.from({ length: count }, (_, n) => line(n)).join("\n");

test.for([
  ["too many aliases", lines(1001, (n) => `a${n}: &a${n} x\nb${n}: *a${n}`), "over 2,000"],
  ["lists that double", `a: &a0 x\n${lines(40, (n) => `a${n}: &a${n + 1} [*a${n}, *a${n}]`)}`, "expand past"],
  [
    "merges that double",
    `a: &a0 {x: 1}\n${lines(40, (n) => `a${n}: &a${n + 1} {<<: [*a${n}, *a${n}]}`)}`,
    "expand past",
  ],
  ["an alias inside its anchor", "a: &a [*a]", "expand past"],
])("YAML with %s is refused, as front matter too", ([, text, cause]) => {
  expect(() => parseYaml(text)).toThrow(cause);
  expect(() => new Fields(text, [])).toThrow(cause);
});

test("keys within keys are refused", () => {
  expect(() => parseYaml("? ".repeat(100))).toThrow("a list or a map as a key");
});

test("hundreds of entries may share one anchor", () => {
  const parsed = parseYaml(`base: &base {tools: [read]}\n${lines(300, (n) => `a${n}: {<<: *base}`)}`);
  expect(parsed.a299).toEqual({ tools: ["read"] });
});
