import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { endProcesses, identify, marksOf, markVariable } from "../../system/processes.ts";
import { forEachTable, wrapPs } from "../support/process-tables.ts";

// What is imported above reads /proc, and is the witness. This has the table that the test has chosen.
const load = () => import("../../system/processes.ts");
const newRun = () => randomUUID().slice(0, 8);

/** Runs a script that prints the pid of a process, and returns that pid. */
async function start(script, env = {}, ...args) {
  const child = spawn("bash", ["--norc", "-c", script, ...args], {
    detached: true,
    env: { PATH: process.env.PATH, ...env },
  });
  const pid = Number(await once(child.stdout, "data"));
  const known = identify(pid);
  onTestFinished(() => endProcesses({ known: known ? [known] : [] }));
  return pid;
}

forEachTable((table) => {
  test("a pid with another start time is someone else's", async () => {
    const tested = await load();
    const pid = await start("echo $$; exec sleep 300");
    expect(tested.identify(pid).since === identify(pid).since).toBe(table === "proc");
    await tested.endProcesses({ known: [{ pid, since: tested.identify(1).since }] });
    expect(identify(pid)).toBeDefined();
    await tested.endProcesses({ known: [tested.identify(pid)] });
    expect([identify(pid), tested.identify(pid)]).toEqual([undefined, undefined]);
  });

  test("the mark finds a process that left its group and ignores SIGTERM, and spares another worker's", async () => {
    const run = newRun();
    const env = { BEFORE: "two\nlines, é", [markVariable(run)]: "a", AFTER: "x".repeat(20_000) };
    const stubborn = await start(`setsid bash -c 'trap "" TERM; echo $$; sleep 300' &`, env);
    const neighbour = await start("echo $$; exec sleep 300", { [markVariable(run)]: "ab" });
    await (await load()).endProcesses({ ...marksOf(run, "a"), known: [] });
    expect([identify(stubborn), identify(neighbour)]).toEqual([undefined, expect.anything()]);
  });

  test("a mark counts in the environment, not among the arguments or at the end of another name", async () => {
    const run = newRun();
    const entry = `${markVariable(run)}=a`;
    const pids = [
      await start("echo $$; read", {}, entry),
      await start("echo $$; read", { [`OLD_${markVariable(run)}`]: "a" }),
      await start("echo $$; read", { [markVariable(run)]: "a" }, entry),
    ];
    await (await load()).endProcesses({ ...marksOf(run), known: [] });
    expect(pids.map((pid) => identify(pid) !== undefined)).toEqual([true, true, false]);
  });

  test("a group's members are its living processes: no zombie, and nothing that the look itself started", async () => {
    const tested = await load();
    const parent = await start("sleep 300 & echo $$; exec sleep 300");
    const [child] = tested.membersOf(parent).filter(({ pid }) => pid !== parent);
    process.kill(child.pid, "SIGKILL");
    await expect.poll(() => readFileSync(`/proc/${child.pid}/stat`, "utf8")).toContain(") Z");
    expect([tested.identify(child.pid), tested.membersOf(parent)]).toEqual([undefined, [tested.identify(parent)]]);

    const source = JSON.stringify(new URL("../../system/processes.ts", import.meta.url));
    const code = `const { membersOf } = await import(${source}); console.log(String(membersOf(process.pid).length));`;
    const alone = spawn(process.execPath, ["--input-type=module", "-e", code], { detached: true });
    expect(Number(await once(alone.stdout, "data"))).toBe(1);
  });
});

describe("ps", () => {
  async function loadWithWrappedPs() {
    const folder = mkdtempSync(join(tmpdir(), "brood-ps-"));
    const ps = wrapPs(folder);
    for (const [name, value] of Object.entries(ps.env)) vi.stubEnv(name, value);
    vi.resetModules();
    onTestFinished(() => {
      vi.unstubAllEnvs();
      rmSync(folder, { recursive: true });
    });
    return { ps, folder, tested: await load() };
  }

  test("is run a few times a second while a process ignores SIGTERM", async () => {
    const { ps, tested } = await loadWithWrappedPs();
    const pid = await start('trap "" TERM; echo $$; read');
    await tested.endProcesses({ known: [tested.identify(pid)] });
    expect(identify(pid)).toBeUndefined();
    expect(ps.countCalls()).toBeLessThan(12);
  });

  test("gives one start time, whatever the caller's time zone", async () => {
    const { tested } = await loadWithWrappedPs();
    const first = tested.identify(process.pid);
    vi.stubEnv("TZ", "XYZ-9");
    expect(tested.identify(process.pid)).toEqual(first);
    expect(Math.abs(first.since - performance.timeOrigin / 1000)).toBeLessThan(60);
  });

  test.each(["exit 1", "exit 0", "echo nonsense; exit 0", "kill -9 $$"])(
    "that does `%s` is no proof that the processes are gone",
    async (fault) => {
      const { ps, tested } = await loadWithWrappedPs();
      const known = tested.identify(await start("echo $$; read"));
      ps.doFirst(fault);
      await expect(tested.endProcesses({ known: [known] })).rejects.toThrow("Processes cannot be listed");
    },
  );

  test("does not take the arguments that a process drops between two looks for its environment", async () => {
    const { ps, folder, tested } = await loadWithWrappedPs();
    const run = newRun();
    // Its new command line is the start of its old one.
    const script = `trap 'exec -a bash cat' USR1; echo $$; while :; do read -t 0.02; done`;
    const pid = await start(script, {}, `${markVariable(run)}=a`);
    ps.doFirst(`case "$*" in -ww\\ -p*) [ -e ${folder}/done ] || { : > ${folder}/done; kill -USR1 ${pid}
      until [ "$(cat /proc/${pid}/comm)" = cat ]; do sleep 0.02; done; } ;; esac`);
    await tested.endProcesses({ ...marksOf(run), known: [] });
    expect(readFileSync(`/proc/${pid}/comm`, "utf8")).toBe("cat\n");
    expect(identify(pid)).toBeDefined();
  });
});
