import { join } from "node:path";
import { expect, test } from "vitest";
import { only, parseLines } from "../support/journal.ts";
import { call, httpError } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

async function keptAlive(script, maxDelay = "10ms") {
  const settings = { notify: { command: "cat >> notices" }, retry: { attempts: 1, maxDelay } };
  const world = await createWorld(script, { settings });
  const id = (await world.brood("run", "Go", "--keep-alive")).stdout.trim();
  const texts = () => (world.exists("notices") ? parseLines(world.read("notices")).map(({ text }) => text) : []);
  const told = (...patterns) => expect.poll(texts).toEqual(patterns.map((pattern) => expect.stringMatching(pattern)));
  const quiet = () => expect.poll(world.leftovers).toEqual([]);
  return { world, id, told, quiet };
}

test("an outage that passes by itself is told once, however many resumes it takes", async () => {
  let requests = 0;
  const { world, told, quiet } = await keptAlive([() => (++requests <= 3 ? httpError(503) : "done")]);
  await quiet();
  expect(only(await world.journal(), "run.started")).toHaveLength(4);
  await told(/suspended \(server\).*kept alive/s, /succeeded/);
});

test("a death is told, and so is giving up because the settings no longer load", async () => {
  const { world, told, quiet } = await keptAlive([call("ask", { question: "Which?" })]);
  const kill = async () => process.kill(only(await world.journal(), "run.started").at(-1).pid, "SIGKILL");
  await told(/asks/);
  await kill();
  await told(/asks/, /supervisor died.*kept alive/s);
  await world.start("events", "--follow").event("warning");
  world.write(join(world.home, ".config/brood/config.yaml"), "limits: 3");
  await kill();
  await quiet();
  await told(/asks/, /kept alive/, /could not be resumed.*limits.*brood resume/s);
});

test("a watchdog that dies while it waits is told", async () => {
  const { world, id, told, quiet } = await keptAlive([httpError(503)], "1h");
  await told(/resumes in 59m/);
  process.kill(world.leftovers().find(({ command }) => command.includes("watchdog")).pid, "SIGKILL");
  await quiet();
  await told(/resumes in/, new RegExp(`When the provider is back.*brood resume ${id}$`));
});
