import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { printProgress } from "../../dashboard/plain.ts";
import { story } from "./story.ts";

async function linesOf({ events }, after = 0) {
  let text = "";
  await printProgress(
    { follow: () => [events], isSupervised: () => false },
    after,
    new PassThrough().on("data", (more) => (text += more)),
  );
  return text.trimEnd().split("\n");
}

test("plain lines name each start, call, recovery, request, warning and end", async () => {
  const told = story();
  told.add("warning", { message: "Run brood trust" });
  told.agent("1", "lead", "Fix\nit");
  told.ask("1");
  told.fail("1", "stall", 2000);
  told.call("1", "bash", { command: "false \x1b[2J" }).end("exit 1", "error");
  told.add("request.opened", { agent: "1", request: "1", kind: "question", text: "Which port?" });
  told.add("request.closed", { agent: "1", request: "1", kind: "question" });
  told.wait(65);
  told.end("1", "failed", { cause: "turns", message: "Out of turns" });
  expect(await linesOf(told)).toEqual([
    "run r1 started",
    "warning: Run brood trust",
    "[1 lead] started: Fix it",
    "[1 lead] stall: retry in 2s (The server said no)",
    "[1 lead] bash false ␛[2J",
    "[1 lead] bash failed",
    "[1 lead] question 1: Which port?",
    "[1 lead] question 1 went unanswered",
    "[1 lead] failed after 1m05s, 12.3k tokens, $0.030: turns (Out of turns)",
  ]);
});

test("a resumed batch prints only what is new, and judges its time left by the pace since the resume", async () => {
  const told = story({ plan: { kind: "batch", file: "tasks.txt", jobs: Array(5).fill({ task: "x" }) } });
  told.agent("1");
  told.agent("2");
  told.end("1", "failed");
  told.wait(3600);
  const { seq } = told.start();
  told.wait(10);
  told.end("2");
  expect(await linesOf(told, seq - 1)).toEqual([
    "run r1 resumed",
    expect.stringMatching(/^\[2 general] succeeded .* \[2\/5 done, 1 failed, about 30s left]$/),
  ]);
});
