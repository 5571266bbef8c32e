import { hostname } from "node:os";
import { expect } from "vitest";
import { expectWhole, only } from "../support/journal.ts";
import { createPoolWorld, poolTest, useServers } from "../support/pool.ts";

const servers = useServers();

poolTest("a run is taken by a machine, and its answer comes home", async () => {
  const world = await createPoolWorld(servers, { Count: ["done"] });
  await world.machine("north");
  expect(await world.sql("SELECT slots FROM brood.machines")).toEqual([{ slots: 4 }]);
  const run = await world.send("run", "Count");
  const waited = await world.brood("wait", run);
  expect(waited).toMatchObject({ status: 0, stdout: "done\n" });
  const events = await world.journal(run);
  expectWhole(events);
  expect(only(events, "run.started")).toMatchObject([{ host: hostname() }]);
});
