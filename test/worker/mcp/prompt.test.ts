import { expect, test } from "vitest";
import { argumentsFor } from "../../../worker/mcp/prompt.ts";

const prompt = { name: "issue", arguments: [{ name: "title", required: true }, { name: "body" }] };

test.for([
  ["Crash", { title: "Crash" }],
  [`"It's slow" it takes 5 s,\n  "always"`, { title: "It's slow", body: 'it takes 5 s,\n  "always"' }],
  ['body="a b" x=1', { title: "x=1", body: "a b" }],
  ["'' $1", { title: "", body: "$1" }],
])("the arguments %j are %j", ([typed, values]) => {
  expect(argumentsFor(prompt, typed)).toEqual(values);
});

test("an argument that is missing, or one too many, is named", () => {
  expect(() => argumentsFor(prompt, "body=x")).toThrow("It needs title. Give: <title> [body]");
  expect(() => argumentsFor(prompt, "title=a body=b more")).toThrow('No argument is left for "more"');
});
