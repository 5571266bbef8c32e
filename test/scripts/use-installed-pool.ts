// Follows an installed Brood's advice on the packages that a pool needs, and then runs a task in one.
// Usage: node use-installed-pool.ts PREFIX
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { scriptedModel } from "../../library/scripted-model.ts";
import { startPostgres, startTemporal } from "../support/pool-servers.ts";
import { startProgram } from "../support/program.ts";

const [prefix] = process.argv.slice(2);
const cwd = mkdtempSync(join(tmpdir(), "brood-installed-"));
const [temporal, postgres, model] = await Promise.all([startTemporal(), startPostgres(), scriptedModel(["Hello."])]);
const pool = { temporal: temporal.address, database: await postgres.createDatabase() };
const config = join(cwd, "settings.json");
writeFileSync(config, JSON.stringify({ ...model.settings, pool }));
execFileSync(
  "sh",
  ["-c", "git init -q && git -c user.name=T -c user.email=t@example.com commit -qm Start --allow-empty"],
  { cwd },
);
const brood = (...args) =>
  startProgram([join(prefix, "bin/brood"), ...args, "--config", config], { cwd, env: process.env });

try {
  const { status, stderr } = await brood("pool", "work").exited;
  assert.equal(status, 2, stderr);
  const [install] = /npm install --global .*/.exec(stderr);
  execFileSync("sh", ["-c", install], { env: { ...process.env, npm_config_prefix: prefix }, stdio: "inherit" });

  const machine = brood("pool", "work");
  await machine.printed(/is ready/);
  const run = await brood("run", "--pool", "Greet me").exited;
  machine.kill("SIGTERM");
  assert.deepEqual([run.stdout, (await machine.exited).status], ["Hello.\n", 0], run.stderr);
} finally {
  await Promise.all([temporal.close(), postgres.close(), model.close()]);
  rmSync(cwd, { recursive: true });
}
