// What checkpoints add to a call, for the built command: node test/bench/checkpoints.ts
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { call, scriptedModel } from "../../library/scripted-model.ts";
import { startProgram } from "../support/program.ts";
import { brood, put } from "./systems.ts";

const TARGETS_MS = { 1000: 80, 50000: 700 };
const CALLS = 15;
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const times = (make) => Array.from({ length: CALLS }, (_, index) => make(index));
const WORK = {
  read: times((index) => call("read", { path: `package-${index}/module-${index}/file-0.ts` })),
  "first command": [call("bash", { command: "true" })],
  "command, no change": times((index) => call("bash", { command: `true ${index}` })),
  "command, one change": times((index) => call("bash", { command: `echo ${index} >> changed.txt` })),
};

const rows = [];
for (const [files, targetMs] of Object.entries(TARGETS_MS)) {
  const folder = mkdtempSync(join(tmpdir(), "brood-bench-"));
  try {
    plantProject(join(folder, "project"), Number(files));
    await measure(folder, false); // Fills the caches.
    const [off, on] = [await measure(folder, false), await measure(folder, true)];
    for (const name of Object.keys(on)) {
      const added = Math.round(on[name] - off[name]);
      const verdict = name.startsWith("command") ? (added <= targetMs ? "met" : "MISSED") : "";
      if (verdict === "MISSED") process.exitCode = 1;
      rows.push({ files, measure: name, "off, ms": Math.round(off[name]), "added, ms": added, verdict });
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}
console.table(rows);

function plantProject(cwd, files) {
  for (let index = 0; index < files; index++) {
    const module = Math.floor(index / 20);
    const lines = Array.from({ length: 40 }, (_, line) => `export const value${line} = compute(${index}, ${line});\n`);
    put(join(cwd, `package-${module % 50}`, `module-${module}`, `file-${index % 20}.ts`), lines.join(""));
  }
  put(join(cwd, ".gitignore"), "node_modules\ndist\n*.log\n");
  execFileSync("sh", ["-ec", "git init -q; git add --all; sync"], { cwd });
}

/** The median time from a reply with one call to the next request, and the time to the first request. */
async function measure(folder, checkpoints) {
  const steps = Object.values(WORK).flat();
  const asked = [];
  await using model = await scriptedModel(({ turn }) => {
    asked.push(performance.now());
    return steps[turn] ?? "Done";
  });
  brood.setUp(folder, { ...model.settings, checkpoints });
  const env = { PATH: process.env.PATH, HOME: folder };
  const startedAt = performance.now();
  const run = startProgram([process.execPath, ...brood.command("Go")], { cwd: join(folder, "project"), env });
  const { status, stderr } = await run.exited;
  assert.equal(status, 0, stderr);
  assert.equal(/\+15 -0 +changed\.txt/.test(stderr), checkpoints, stderr);
  const gaps = asked.slice(1).map((time, index) => time - asked[index]);
  const medians = Object.entries(WORK).map(([name, calls]) => [name, median(gaps.splice(0, calls.length))]);
  return { start: asked[0] - startedAt, ...Object.fromEntries(medians) };
}
