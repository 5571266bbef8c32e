import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { makeRunFolder } from "../../orchestrator/store/folders.ts";
import { Journal } from "../../orchestrator/store/journal.ts";
import { RunWriter } from "../../orchestrator/store/run-writer.ts";

const START = { type: "run.started", root: "/p", plan: { kind: "task", task: "Work" }, flags: {}, budget: {} };

async function replicaOf(length) {
  const store = mkdtempSync(join(tmpdir(), "brood-replica-"));
  onTestFinished(() => rmSync(store, { recursive: true }));
  const run = makeRunFolder(store, { id: "0123456789", startedAt: 1, project: "/p" });
  const journal = Journal.replica(run);
  const head = { time: new Date().toISOString(), run: run.id };
  await journal.append(
    Array.from({ length }, (_, index) => ({ seq: index + 1, ...head, ...(index ? { type: "unpaused" } : START) })),
  );
  journal.close();
  return run;
}

test("a lease can be renewed while its holder reads a long journal", async () => {
  const run = await replicaOf(2000);
  let hasHadTurn = false;
  setImmediate(() => {
    hasHadTurn = true;
  });
  const writer = await RunWriter.replicate(run, { lost: new AbortController().signal, release() {} });
  expect([writer.state.seq, hasHadTurn]).toEqual([2000, true]);
  await writer.close();
});

test("a writer that a refused resume has closed can be closed again", async () => {
  let releases = 0;
  const upstream = { lost: new AbortController().signal, release: () => releases++ };
  const writer = await RunWriter.replicate(await replicaOf(1), upstream);
  await writer.close();
  await writer.close();
  expect(releases).toBe(1);
});
