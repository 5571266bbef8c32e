import { expect, test } from "vitest";
import { objectSchema } from "../../../worker/models/tool-schema.ts";

test("a schema with nothing in it becomes an empty object", () => {
  expect(objectSchema({})).toEqual({ type: "object", properties: {} });
});

test("alternatives at the root become one object, which requires what all of them require", () => {
  const text = { type: "string" };
  const schema = {
    allOf: [{ properties: { id: text }, required: ["id"] }],
    oneOf: [
      { properties: { kind: { const: "file" }, path: text }, required: ["kind", "path"] },
      { properties: { kind: { const: "link" }, path: text }, required: ["kind"] },
    ],
  };
  expect(objectSchema(schema)).toEqual({
    type: "object",
    properties: { id: text, kind: { anyOf: [{ const: "file" }, { const: "link" }] }, path: text },
    required: ["id", "kind"],
  });
});
