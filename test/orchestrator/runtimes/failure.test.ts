import { expect, test } from "vitest";
import { failureIn } from "../../../orchestrator/engine/runtimes/external/failure.ts";

test.for([
  ['401 {"error":{"message":"Wrong key"}}', "auth"],
  ["Authentication required", "auth"],
  ["Internal error: API Error: 529 Overloaded", "server"],
  ["429 You exceeded your current quota", "quota"],
  ["400 prompt is too long: 500 tokens > 400 maximum", "overflow"],
  ["404 There is no such model", "bad_request"],
  ["Connection error.", "network"],
  ["It gave up after 404 steps", "server"],
])("%s has the cause %s", ([message, cause]) => {
  expect(failureIn(message)).toEqual({ cause, message });
});
