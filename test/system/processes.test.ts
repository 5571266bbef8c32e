import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { endProcesses, identify, marksOf, markVariable } from "../../system/processes.ts";

/** Runs a script that prints the pid of a process, and returns that pid. */
async function start(script, env = {}) {
  const child = spawn("bash", ["-c", script], { detached: true, env: { PATH: process.env.PATH, ...env } });
  const pid = Number(await once(child.stdout, "data"));
  const known = identify(pid);
  onTestFinished(() => endProcesses({ known: [known] }));
  return pid;
}

test("a pid with another start time is someone else's", async () => {
  const pid = await start("echo $$; exec sleep 300");
  await endProcesses({ known: [{ pid, since: "earlier" }] });
  expect(identify(pid)).toBeDefined();
  await endProcesses({ known: [identify(pid)] });
  expect(identify(pid)).toBeUndefined();
});

test("the mark finds a process that left its group and ignores SIGTERM, and spares another worker's", async () => {
  const run = randomUUID().slice(0, 8);
  const stubborn = await start(`setsid bash -c 'trap "" TERM; echo $$; sleep 300' &`, { [markVariable(run)]: "a" });
  const neighbour = await start("echo $$; exec sleep 300", { [markVariable(run)]: "ab" });
  await endProcesses({ ...marksOf(run, "a"), known: [] });
  expect([identify(stubborn), identify(neighbour)]).toEqual([undefined, expect.anything()]);
});
