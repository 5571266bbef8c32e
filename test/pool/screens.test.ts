import { expect } from "vitest";
import { call } from "../support/model.ts";
import { createPoolWorld, poolTest, useServers } from "../support/pool.ts";
import { openTerminal } from "../support/terminal.ts";
import { serve, visit } from "../web/visit.ts";

const servers = useServers();

poolTest("the page and the dashboards follow a run across its machine's death and the database's", async () => {
  const reply = Promise.withResolvers();
  const script = { Count: [call("bash", { command: "seq 30000; echo 1 >> a.txt" }), () => reply.promise] };
  const world = await createPoolWorld(servers, script, { lease: "3s" });
  const size = { rows: 18 };
  const terminal = openTerminal(world, ["run", "Count", "--pool"], size);
  await terminal.shows(/queued[\s\S]*none is up/);
  const overview = openTerminal(world, ["watch", "--all"], size);
  await overview.shows(/queued[\s\S]*none is up/);
  const { url } = await serve(world);
  const [page, list] = [await visit(url, "/runs/last"), await visit(url)];
  for (const each of [page, list]) await each.shows("none is up");

  const north = await world.machine("north");
  await page.shows(/in the pool, on \S+/);
  await terminal.shows(/running on \S+/);
  await expect.poll(() => world.model.requests.length).toBe(2);
  await north.destroy();
  await page.shows("none is up");
  await terminal.shows("none is up");

  await servers.postgres.stop();
  await page.shows("may be out of date");
  await list.shows("The pool's runs are out of date");
  await terminal.shows("Not connected");
  await overview.shows("The pool's runs are out of date");
  await servers.postgres.start();

  reply.resolve("All counted");
  await world.machine("south");
  await page.shows("All counted");
  expect(await terminal.exited()).toBe(0);
  await overview.shows("succeeded");
  expect(await page.locator("main").innerText()).not.toMatch(/machine-(north|south)|kept alive/);
});

poolTest("a terminal that is closed leaves its run going", async () => {
  const reply = Promise.withResolvers();
  const world = await createPoolWorld(servers, { Count: [() => reply.promise] });
  await world.machine("north");
  const terminal = openTerminal(world, ["run", "Count", "--pool"]);
  await terminal.shows(/running on/);
  terminal.close();
  await expect.poll(() => world.leftovers().filter(({ command }) => command === "brood run")).toEqual([]);
  reply.resolve("done");
  expect(await world.brood("wait")).toMatchObject({ status: 0, stdout: "done\n" });
});
