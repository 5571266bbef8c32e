import assert from "node:assert/strict";
import { test } from "node:test";
import { totalOf } from "../src/invoice.js";

test("tax is added", () => {
  assert.equal(totalOf({ mug: 2 }), 2700);
});

test("a discount comes before tax", () => {
  assert.equal(totalOf({ teapot: 1 }, "STAFF"), 2754);
});

test("a mixed basket adds up", () => {
  assert.equal(totalOf({ mug: 1, tea: 2, spoon: 4 }, "SPRING"), 6792);
});
