import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Runs } from "../../../../orchestrator/runs/runs.ts";
import { bash } from "../../../support/calls.ts";
import { createWorld } from "../../../support/world.ts";
import { elsewhere, ok } from "./elsewhere.ts";

async function exported() {
  const world = await createWorld([bash("echo work > a"), "ok"], { git: true });
  await world.run("Go", "--worktree");
  const [good, file, folder] = ["good.brood", "bad.brood", "unpacked"].map((name) => join(world.folder, name));
  await ok(world, "export", "-o", good);
  const there = elsewhere(world);
  const runs = new Runs({ cwd: there.cwd, env: { ...world.env, BROOD_HOME: there.store }, warn() {} });
  /** Packs the export anew, after a script has changed its files. */
  const repack = (script, more = "") => {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder);
    const pack = `tar czPf ../bad.brood manifest.json $(ls journal.jsonl checkpoints.pack 2>/dev/null) ${more}`;
    execFileSync("sh", ["-ec", `tar xzf ../good.brood; ${script}; ${pack}`], { cwd: folder });
  };
  const expectRefused = async (error) => {
    await expect(runs.import(file)).rejects.toMatchObject({
      name: "UsageError",
      message: expect.stringMatching(error),
    });
    expect(await runs.stored()).toEqual([]);
  };
  return { world, there, runs, good, file, repack, expectRefused };
}

test("a file that is cut short, changed, too new or too large is refused by name, and leaves no run", async () => {
  const { good, file, repack, expectRefused } = await exported();
  await expectRefused(/Cannot read .*bad.brood \(ENOENT\)/);
  const bytes = readFileSync(good);
  const flipped = (at) =>
    Buffer.from(bytes).fill(
      bytes.at(at) ^ 1,
      (bytes.length + at) % bytes.length,
      ((bytes.length + at) % bytes.length) + 1,
    );
  const half = bytes.length >> 1;
  for (const content of [
    "",
    "some text\n",
    bytes.subarray(0, half),
    bytes.subarray(0, -1),
    flipped(0),
    flipped(half),
    flipped(-6),
  ]) {
    writeFileSync(file, content);
    await expectRefused(/bad.brood is damaged/);
  }
  truncateSync(file, 3e9);
  await expectRefused(/bad.brood is too large to import: it is over 2 GB/);
  for (const [script, error] of [
    [`sed -i 's/"format":1/"format":2/' manifest.json`, /bad.brood was exported by a newer Brood: its format is 2/],
    [`sed -i 's/"model.started"/"model.dreamt"/' journal.jsonl`, /newer Brood/],
    ["sed -i 5d journal.jsonl", /damaged.* of its \d+ events/],
    ["rm checkpoints.pack", /damaged.*no checkpoints/],
    ["truncate -s -30 checkpoints.pack", /damaged/],
  ]) {
    repack(script);
    await expectRefused(error);
  }
});

test("no name in a file leads out of the store, and no path of its journal is used", async () => {
  const { world, there, runs, file, repack, expectRefused } = await exported();
  for (const [script, more] of [
    ["touch ../escaped", "../escaped"],
    ["mkdir output; ln -s .. output/0123456789abcdef.txt", "output/0123456789abcdef.txt"],
    ["mkdir trusted; touch trusted/x", "trusted/x"],
    [`sed -i 's|"cwd":""|"cwd":"../.."|' manifest.json`],
    [`sed -i 's|"run":"[^"]*"|"run":"../../x"|' manifest.json`],
    [`sed -i 's|"agent":"1"|"agent":"../../x"|g' manifest.json journal.jsonl`],
    [
      `sed -i '/agent.ending/s|"type".*|"type":"agent.created","agent":"1","name":"lead","task":"","parent":null,"parentToolCallId":null}|' journal.jsonl`,
    ],
    [`sed -i 's|"work":"[^"]*"|"work":"--output=x"|' manifest.json`],
    [`sed -i 's|"worktrees":.*|"worktrees":[]}|' manifest.json`],
  ]) {
    repack(script, more);
    await expectRefused(/bad.brood is damaged/);
  }

  world.write("../precious/file", "kept");
  repack(
    `sed -i 's|"path":"[^"]*/worktrees/1"|"path":"${world.folder}/precious"|' journal.jsonl; grep -q precious journal.jsonl`,
  );
  await runs.import(file);
  await ok(there, "merge", "last");
  await ok(there, "prune", "--older-than", "0s");
  expect([there.read("a"), readdirSync(join(world.folder, "precious"))]).toEqual(["work\n", ["file"]]);
});

test("an import that was killed does not keep its run's id, and no manifest hides a change", async () => {
  const { world, there, runs, file, repack } = await exported();
  const [{ run }] = await world.journal();
  mkdirSync(join(there.store, `runs/1-00000000-${run}/scratch/importing`), { recursive: true });
  repack(`sed -i 's|"files":\\["a"\\]|"files":[]|' manifest.json; grep -qF '"files":[]' manifest.json`);
  expect([(await runs.import(file)).run, (await runs.stored()).length]).toEqual([run, 1]);
  expect((await ok(there, "diff")).stdout).toContain("+work");
});
