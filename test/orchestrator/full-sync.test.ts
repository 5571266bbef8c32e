import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, onTestFinished, test, vi } from "vitest";
import { Journal } from "../../orchestrator/store/journal.ts";

test("a journal's writer, new or resumed, asks for the sync that empties a Mac's drive cache", async () => {
  const run = { id: "a", folder: mkdtempSync(join(tmpdir(), "brood-sync-")) };
  const exec = vi.spyOn(DatabaseSync.prototype, "exec");
  onTestFinished(() => {
    exec.mockRestore();
    rmSync(run.folder, { recursive: true });
  });
  for (const [index, open] of [() => Journal.create(run), () => Journal.open(run, "write")].entries()) {
    const journal = open();
    await journal.append([{ seq: index + 1, type: "run.started", flags: {} }]);
    const writer = exec.mock.contexts.at(-1);
    const settings = writer.prepare("SELECT * FROM pragma_fullfsync, pragma_checkpoint_fullfsync").get();
    journal.close();
    expect({ ...settings }).toEqual({ fullfsync: 1, checkpoint_fullfsync: 1 });
  }
});
