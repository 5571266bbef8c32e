// Run it with `node --test tidy.test.ts`. It needs no key: only the model is scripted.
import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { call, scriptedModel } from "brood/testing";
import { tidy } from "./tidy.ts";

test("it removes what is approved, and nothing else", async (t) => {
  const [folder, store] = [mkdtempSync(join(tmpdir(), "tidy-")), mkdtempSync(join(tmpdir(), "runs-"))];
  process.env.BROOD_HOME = store; // Keeps the test's runs out of `brood ls`.
  for (const name of ["build.log", "notes.txt"]) writeFileSync(join(folder, name), "");
  const model = await scriptedModel([
    [call("bash", { command: "rm build.log" }), call("bash", { command: "rm notes.txt" })],
    call("ls"),
    ({ results }) => `Left: ${results[0]}`,
  ]);
  t.after(async () => {
    await model.close();
    for (const path of [folder, store]) rmSync(path, { recursive: true });
  });

  const account = await tidy(folder, (command) => command.includes("rm build.log"), model.settings);

  assert.deepEqual(readdirSync(folder), ["notes.txt"]);
  assert.match(account, /^Left: notes\.txt/);
});
