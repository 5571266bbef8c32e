import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { endProcesses, identify } from "../../system/processes.ts";
import { bash, hold } from "../support/calls.ts";
import { expectWhole, parseLines } from "../support/journal.ts";
import { httpError } from "../support/model.ts";
import { forEachTable } from "../support/process-tables.ts";
import { createWorld } from "../support/world.ts";

forEachTable((table) => {
  test.each([["resume"], ["prune", "--older-than", "0s"]])(
    "after both its worker and the supervisor were killed, %s ends a daemon that has shed all that it can",
    async (...command) => {
      // Only /proc shows the mark that is left without an environment.
      const shed = table === "proc" ? "env -i setsid" : "setsid";
      const daemon = `${shed} sh -c 'echo $$ > pid; exec sleep 300' & until [ -s pid ]; do sleep 0.02; done`;
      const world = await createWorld([hold(daemon), "done"]);
      const run = world.start("run", "--json", "Serve");
      await expect.poll(() => world.exists("held")).toBe(true);
      const known = identify(Number(world.read("pid")));
      onTestFinished(() => endProcesses({ known: [known] }));
      const pids = [run.pid, (await run.event("attempt.started")).pid];
      for (const signal of ["SIGSTOP", "SIGKILL"]) for (const pid of pids) process.kill(pid, signal);
      await run.exited;
      expect(identify(known.pid)).toEqual(known);
      expect((await world.brood(...command)).status).toBe(0);
      expect([identify(known.pid), world.leftovers()]).toEqual([undefined, []]);
    },
  );
});

test("no process of Brood's has the task or a message in its command line", async () => {
  const world = await createWorld([hold(), "done", hold("rm go held"), "done"]);
  for (const args of [
    ["run", "Restart webpack"],
    ["resume", "--message", "And webpack again"],
  ]) {
    const run = world.start(...args, "--json");
    await run.event("tool.started");
    await expect.poll(() => world.exists("held") && !world.exists("go")).toBe(true);
    expect(readFileSync(`/proc/${run.pid}/cmdline`, "utf8").replaceAll("\0", "")).toBe(`brood ${args[0]}`);
    expect(world.leftovers().filter(({ command }) => command.includes("webpack"))).toEqual([]);
    world.write("go", "");
    await run.exited;
  }
});

test("a clock that is set back, in a run or before its resume, lengthens no wait and reverses no time", async () => {
  let requests = 0;
  const slowDown = httpError(429, "Slow down", { headers: { "retry-after-ms": 200 } });
  const world = await createWorld(() => [bash("true"), slowDown, "done", slowDown, "done again"][requests++]);
  const preload = join(world.home, "clock.mjs");
  world.write(
    preload,
    `const { now } = Date;
    let readings = Number(process.env.READINGS);
    Date.now = () => now() - 3_600_000 * Math.floor(readings++ / 5);`,
  );
  const back = (READINGS) => ({ env: { READINGS, NODE_OPTIONS: `--import=${pathToFileURL(preload)}` } });
  expect((await world.brood("run", "Go", back("0"))).stdout).toBe("done\n");
  expect((await world.brood("resume", "--message", "More", back("100"))).stdout).toBe("done again\n");
  const events = await world.journal();
  expectWhole(events);
  const times = events.map(({ time }) => time);
  expect(times).toEqual(times.toSorted());

  requests = 2;
  const { stdout } = await world.brood("run", "Later", "--json", back("100"));
  expect((await world.journal("last"))[0]).toEqual(parseLines(stdout)[0]);
});

test("doctor fails a machine whose temporary folder cannot be used", async () => {
  const world = await createWorld();
  expect(await world.brood("doctor", { env: { TMPDIR: "/dev/null/gone" } })).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/FAULT +Temporary folder +No command can run.*gone.*TMPDIR/),
  });
});
