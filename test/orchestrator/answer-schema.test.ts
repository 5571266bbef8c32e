import { expect, test } from "vitest";
import { checkSchema, jsonIn, validateAnswer } from "../../orchestrator/engine/agent/answer-schema.ts";
import { delegate, requestsOf } from "../support/calls.ts";
import { createWorld } from "../support/world.ts";

const BACKTRACKS = { type: "string", pattern: "^(\\w+\\s?)*$" };
const SENTENCE = '"The parser drops the last line of every file that it reads, and says nothing."';
const nested = (levels) => "[".repeat(levels) + "]".repeat(levels);
const { signal } = new AbortController();

test.for([
  [' ```JSON \r\n{"a":1}\r\n```\n', '{"a":1}'],
  ["```\n\n1```", "1"],
  ["```json\n1", "```json\n1"],
  ["```\n```", ""],
])("the JSON in %j is %j", ([answer, json]) => expect(jsonIn(answer)).toBe(json));

test.for([
  [{ description: "x".repeat(300_000) }, "256 KB"],
  [{ const: JSON.parse(nested(5000)) }, "200 levels"],
  [{ properties: { type: { items: { type: "int" } } } }, 'the type "int" is none of'],
  [{ $ref: "#" }, "not a JSON Schema that can be used"],
])("an unusable schema is refused (%#)", ([schema, cause]) => expect(() => checkSchema(schema)).toThrow(cause));

test("an answer that is too deep does not fit, and a large one gets its true verdict", async () => {
  expect(await validateAnswer(nested(5000), {}, signal)).toBe("it is nested over 200 levels deep");
  const items = Array.from({ length: 8000 }, (_, id) => ({ id }));
  const schema = { items: { required: ["id"] }, uniqueItems: true };
  expect(await validateAnswer(JSON.stringify(items), schema, signal)).toBeUndefined();
  expect(await validateAnswer(JSON.stringify([...items, {}]), schema, signal)).toMatch(/^\/8000 /);
});

test("checks that never end can be stopped, and are no success", async () => {
  const stop = new AbortController();
  const checks = Array.from({ length: 3 }, () => validateAnswer(SENTENCE, BACKTRACKS, stop.signal));
  setImmediate(() => stop.abort());
  expect(await Promise.all(checks)).toEqual(Array(3).fill(expect.stringContaining("could not be checked")));
});

test("a child whose answer cannot be checked is told why, and answers again", async () => {
  const world = await createWorld({
    Lead: [delegate("Child", { schema: BACKTRACKS }), "done"],
    Child: [SENTENCE, '"Parser"'],
  });
  const { events } = await world.run("Lead");
  expect(events.find(({ topic }) => topic === "schema").text).toMatch(/could not be checked.*over 3 s/);
  expect(requestsOf(world, "Lead")[1].results).toEqual(['"Parser"']);
});
