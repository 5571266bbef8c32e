import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { scriptedModel } from "../../../library/scripted-model.ts";
import { signal } from "../../../system/processes.ts";
import { query } from "../../support/pool-servers.ts";
import { processesWith, startProgram } from "../../support/program.ts";
import { put } from "../systems.ts";

const BROOD = [process.execPath, join(import.meta.dirname, "../../../dist/brood.js")];

export const range = (count) => Array.from({ length: count }, (_, index) => index);

/** A person with a repository, a scripted model and an empty pool. A machine is a process with a home of its own. */
export async function openSite(servers, script, { files = 20, lease = "30s" } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "brood-bench-"));
  const cwd = join(folder, "project");
  const model = await scriptedModel(script);
  const database = await servers.postgres.createDatabase();
  const pool = { temporal: servers.temporal.address, database, queue: randomBytes(4).toString("hex"), lease };
  const envOf = (name) => {
    const home = join(folder, name);
    put(join(home, ".config/brood/config.yaml"), JSON.stringify({ ...model.settings, pool }));
    put(join(home, ".gitconfig"), "[user]\nname = Bench\nemail = bench@example.com\n");
    return { PATH: process.env.PATH, HOME: home, BENCH: folder, BENCH_HOME: home };
  };
  const env = envOf("person");
  const lineOf = (file, line) => `This is file ${file}, line ${line}: ${randomBytes(4).toString("hex")}.\n`;
  for (const file of range(files))
    put(
      join(cwd, `file-${file}.txt`),
      range(60)
        .map((line) => lineOf(file, line))
        .join(""),
    );
  execFileSync("sh", ["-c", "git init -qb main && git add -A && git commit -qm Start"], { cwd, env });
  const killAll = (entry) => {
    for (const which of ["SIGSTOP", "SIGKILL"]) for (const { pid } of processesWith(entry)) signal(pid, which);
  };

  return {
    cwd,
    database,
    model,
    sql: (text, values) => query(database, text, values),

    async brood(...args) {
      const exit = await startProgram([...BROOD, ...args], { cwd, env }).exited;
      assert.equal(exit.status, 0, exit.stderr.slice(-2000));
      return exit.stdout;
    },

    async machine(name, ...flags) {
      const own = envOf(name);
      const program = startProgram([...BROOD, "pool", "work", ...flags], { cwd: own.HOME, env: own });
      await program.printed(/is ready/);
      const entry = `BENCH_HOME=${own.HOME}`;
      return {
        /** Of all its processes, in MB. */
        pss: () => processesWith(entry).reduce((sum, { pid }) => sum + pssOf(pid), 0),
        hasRun: () => processesWith(entry).length > 1,
        kill: () => killAll(entry),
      };
    },

    async [Symbol.asyncDispose]() {
      killAll(`BENCH=${folder}`);
      await model.close();
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

function pssOf(pid) {
  try {
    return Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, "utf8"))[1]) / 1024;
  } catch {
    return 0; // It has ended.
  }
}
