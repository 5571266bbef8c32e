import { expect, test } from "vitest";
import { exitStatusOf, verdictOf } from "../../cli/output/verdict.ts";
import { crashEnd } from "../../state/snapshot.ts";

const usage = { input: 1000, cachedInput: 0, cacheWrite: 0, output: 500, cost: 0.25 };

test.for([
  [{ status: "succeeded" }, 0, /succeeded: 1.5k tokens, \$0.25/],
  [{ status: "failed", cause: "turns", message: "Out of\nturns" }, 1, /\(turns\): Out of turns\. .*brood resume abc$/],
  [{ status: "aborted", cause: "user" }, 1, /aborted.*brood status abc$/],
  [{ status: "suspended", cause: "budget" }, 3, /\(budget\).*--max-cost.*brood resume abc$/],
  [{ status: "suspended", cause: "timeout" }, 3, /\(timeout\).*brood resume abc$/],
  [{ status: "suspended", cause: "auth", message: "Bad key." }, 3, /Bad key\. Fix the key.*brood resume abc$/],
  [{ status: "suspended", cause: "server", message: "Upstream got SIGTERM" }, 3, /brood resume abc$/],
  [{ status: "suspended", cause: "signal", message: "SIGHUP" }, 129, /SIGHUP.*brood resume abc$/],
  [{ status: "succeeded", failedChildren: 2 }, 0, /succeeded: 1.5k tokens, \$0.25\. 2 children failed\.$/],
  [{ status: "failed", cause: "turns", failedChildren: 1 }, 1, /\(turns\)\. 1 child failed\. To try.*resume abc$/],
  [{ status: "suspended", cause: "failures" }, 3, /Fix the cause.*--verify.*--message.*brood resume abc$/],
  [crashEnd({ started: {} }), 3, /supervisor died.*brood resume abc$/],
])("%j exits %i, with one line that says why and how to go on", ([end, status, words]) => {
  const ended = { ...end, run: "abc", usage };
  expect(exitStatusOf(ended)).toBe(status);
  expect(verdictOf(ended)).toMatch(words);
  expect(verdictOf(ended)).not.toContain("\n");
});

test("only a batch is told that its failed tasks take a message", () => {
  const ended = { status: "failed", run: "abc", usage };
  expect(verdictOf({ ...ended, failedTasks: 2 })).toMatch(/failed tasks again.*--message.*brood resume abc$/);
  expect(verdictOf(ended)).not.toContain("--message");
});
