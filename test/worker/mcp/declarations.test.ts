import { Value } from "typebox/value";
import { expect, test } from "vitest";
import { acceptableSchema, toolName } from "../../../worker/mcp/declarations.ts";
import { rank } from "../../../worker/tools/rank.ts";

test("names become acceptable and stay apart, and a good one is unchanged", () => {
  const originals = ["mcp__s__a_b", "mcp__s__a.b", "mcp__s__a/b", `${"x".repeat(70)}1`, `${"x".repeat(70)}2`, "größe"];
  const names = originals.map((name) => toolName(name, originals));
  expect(names.filter((name) => !/^[\w-]{1,64}$/.test(name))).toEqual([]);
  expect([new Set(names).size, names[0]]).toEqual([originals.length, "mcp__s__a_b"]);
});

test.for([
  [{ type: "array" }, { type: "array", items: {} }],
  [{ items: [{ type: "string" }] }, { prefixItems: [{ type: "string" }], items: {} }],
  [{ minimum: 0, exclusiveMinimum: true, required: true }, { minimum: 0 }],
  [{ pattern: "(?P<name>a)" }, {}],
  [{ pattern: "^a$" }, { pattern: "^a$" }],
])("the schema %j is declared as %j", ([given, repaired]) => {
  expect(acceptableSchema({ $schema: "draft-07", properties: { a: given } })).toEqual({ properties: { a: repaired } });
});

test("arguments are checked through a schema's references", () => {
  const schema = acceptableSchema({ properties: { a: { $ref: "#/$defs/A" } }, $defs: { A: { type: "string" } } });
  expect([Value.Check(schema, { a: "x" }), Value.Check(schema, { a: 1 })]).toEqual([true, false]);
});

test.for([
  ["create an issue", "createIssue"],
  ["Pull requests", "list_pull_requests"],
  ["ticket", "createIssue"],
  ["list pull requests, or just get", "get"],
  ["weather", undefined],
])("a search for %j finds %s first", ([query, name]) => {
  const tools = [
    { name: "get", description: "Gets an issue or a pull request" },
    { name: "createIssue", description: "Opens a ticket" },
    { name: "list_pull_requests", description: "Lists them" },
  ];
  expect(rank(tools, query)[0]?.name).toBe(name);
});
