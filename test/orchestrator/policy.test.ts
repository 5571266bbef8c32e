import { expect, test } from "vitest";
import { decide } from "../../orchestrator/engine/policy.ts";

const retry = { attempts: 8, baseDelay: 1000, maxDelay: 60_000, restarts: 3, fallbackModels: [] };
const calm = {
  requests: 1,
  stalls: 0,
  wasted: 0,
  overflows: 0,
  restarts: 0,
  nudges: 0,
  isSummary: false,
  hasTurnsToCompact: true,
  serverEverAnswered: true,
};
const down = (cause) => ({ leadModelFailure: { cause, message: "" } });
const spare = { nextModel: "spare/model" };

// biome-ignore format: a table
test.each([
  // failure                                     history                                       decision
  [{ cause: "crash" },                           { restarts: 2 },                              { action: "restart" }],
  [{ cause: "frozen" },                          { restarts: 0 },                              { action: "restart" }],
  [{ cause: "crash" },                           { restarts: 3, ...spare },                    { action: "fail" }],

  [{ cause: "server" },                          { requests: 1 },                              { action: "retry", delayMs: 1000 }],
  [{ cause: "network" },                         { requests: 4 },                              { action: "retry", delayMs: 8000 }],
  [{ cause: "server" },                          { requests: 7 },                              { action: "retry", delayMs: 60_000 }],
  [{ cause: "rate_limit", retryAfterMs: 90_000 }, {},                                          { action: "retry", delayMs: 90_000 }],
  [{ cause: "stall" },                           { requests: 2, stalls: 2 },                   { action: "retry" }],
  [{ cause: "stall" },                           { requests: 3, stalls: 3 },                   { action: "fail" }],
  [{ cause: "server" },                          { requests: 8 },                              { action: "fail" }],

  [{ cause: "network", unreachable: true },      { requests: 2, serverEverAnswered: false },   { action: "retry", delayMs: 1000 }],
  [{ cause: "network", unreachable: true },      { requests: 3, serverEverAnswered: false },   { action: "fail" }],
  [{ cause: "network", unreachable: true },      { requests: 3 },                              { action: "retry", delayMs: 4000 }],

  [{ cause: "server" },                          { requests: 8, ...spare, ...down("server") }, { action: "fallback", model: "spare/model" }],
  [{ cause: "auth" },                            spare,                                        { action: "fallback" }],
  [{ cause: "quota" },                           spare,                                        { action: "fallback" }],
  [{ cause: "bad_request" },                     spare,                                        { action: "fail" }],
  [{ cause: "refusal" },                         spare,                                        { action: "fail" }],

  [{ cause: "auth" },                            down("auth"),                                 { action: "suspend" }],
  [{ cause: "server" },                          { requests: 8, ...down("server") },           { action: "suspend" }],
  [{ cause: "auth" },                            down("server"),                               { action: "suspend", failure: { cause: "server" } }],
  [{ cause: "auth" },                            {},                                           { action: "fail" }],
  [{ cause: "empty" },                           { requests: 3, wasted: 3, ...down("empty") }, { action: "fail" }],
  [{ cause: "quota", resetsAt: "soon" },         {},                                           { action: "suspend" }],
  [{ cause: "quota", resetsAt: "soon" },         { isSummary: true },                          { action: "suspend" }],
  [{ cause: "quota", resetsAt: "soon" },         spare,                                        { action: "fallback" }],
  [{ cause: "network", detail: "final" },        down("network"),                              { action: "suspend" }],

  [{ cause: "empty" },                           { wasted: 1 },                                { action: "retry" }],
  [{ cause: "empty" },                           { requests: 2, wasted: 2 },                   { action: "nudge" }],
  [{ cause: "empty", detail: "after_result" },   { wasted: 1 },                                { action: "nudge" }],
  [{ cause: "loop" },                            { wasted: 1 },                                { action: "nudge" }],
  [{ cause: "malformed" },                       { requests: 3, wasted: 3, ...spare },         { action: "fallback" }],
  [{ cause: "bad_request" },                     { requests: 9, isAdjusted: true },             { action: "retry", delayMs: 0 }],
  [{ cause: "bad_request" },                     { requests: 16, isAdjusted: true },           { action: "fail" }],
  [{ cause: "bad_request", hadExtras: true },    {},                                           { action: "retry", withoutExtras: true }],

  [{ cause: "overflow" },                        { overflows: 3 },                             { action: "compact" }],
  [{ cause: "overflow" },                        { overflows: 4 },                             { action: "fail" }],
  [{ cause: "overflow" },                        { overflows: 1, hasTurnsToCompact: false },   { action: "fail" }],
  [{ cause: "overflow" },                        { isSummary: true, requests: 2 },             { action: "retry" }],
  [{ cause: "server" },                          { isSummary: true, requests: 3, ...spare },   { action: "compact" }],
  [{ cause: "refusal" },                         { isSummary: true },                          { action: "compact" }],

  [{ cause: "loop" },                            { requests: 0 },                              { action: "nudge" }],
  [{ cause: "loop" },                            { requests: 0, nudges: 1 },                   { action: "fail" }],
  [{ cause: "verify" },                          { requests: 0, nudges: 2 },                   { action: "nudge" }],
  [{ cause: "schema" },                          { requests: 0, nudges: 3 },                   { action: "fail" }],
  [{ cause: "length" },                          { requests: 0 },                              { action: "nudge" }],
  [{ cause: "length" },                          { requests: 1 },                              { action: "fail" }],
  [{ cause: "turns" },                           { requests: 0 },                              { action: "fail" }],
  [{ cause: "timeout" },                         { requests: 0 },                              { action: "fail" }],
  [{ cause: "setup" },                           { requests: 0 },                              { action: "fail" }],
])("%j after %j: %j", (failure, history, decision) => {
  expect(decide({ message: "", ...failure }, { ...calm, ...history }, retry, 0)).toMatchObject(decision);
});

test("jitter takes up to half off a delay, and nothing off what the server asked for", () => {
  const delayAt = (chance, retryAfterMs) =>
    decide({ cause: "rate_limit", message: "", retryAfterMs }, { ...calm, requests: 3 }, retry, chance).delayMs;
  expect([delayAt(0), delayAt(0.5), delayAt(0.9999), delayAt(0.9999, 3500)]).toEqual([4000, 3000, 2001, 3500]);
});
