import { readFileSync, symlinkSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { appendEvents } from "../../orchestrator/pool/append.ts";
import { claimForMachine } from "../../orchestrator/pool/claims.ts";
import { Database } from "../../orchestrator/pool/database.ts";
import { PoolStore } from "../../orchestrator/pool/pool-store.ts";
import { Replica } from "../../orchestrator/pool/replica.ts";
import { Journal } from "../../orchestrator/store/journal.ts";
import { createPoolWorld, poolTest, useServers } from "../support/pool.ts";

// All of a person's commands share one replica of a run, and each brings it up to date.

const servers = useServers();

async function queue() {
  const world = await createPoolWorld(servers, {}, { lease: "1m" });
  const key = await world.send("run", "Wait");
  const database = await Database.open(world.pool.database);
  onTestFinished(() => database.close());
  const root = join(world.folder, "replicas");
  const storeFile = (path, text) =>
    database.query(
      "INSERT INTO brood.side_files VALUES ($1, $2, $3) ON CONFLICT (run, path) DO UPDATE SET content = $3",
      [key, path, Buffer.from(text)],
    );
  return { key, database, root, storeFile, fetch: () => new PoolStore(database, root).pathsOf(key) };
}

poolTest("a reader goes on when another has copied the events that it was about to", async () => {
  const { key, database, root } = await queue();
  const [reader, other] = [await Replica.open(database, key, root), await Replica.open(database, key, root)];
  onTestFinished(() => [reader, other].map((replica) => replica.close()));
  const claim = await claimForMachine(database, { key, workflow: `brood-${key}`, scheduledAt: 1, machine: "m" });
  const events = [1, 2].map((seq) => ({ seq, time: "", run: key, type: "warning", message: "" }));
  await appendEvents(database, claim, { events });

  vi.spyOn(reader.journal, "lastSeq").mockImplementationOnce(() => {
    const seen = Journal.prototype.lastSeq.call(reader.journal);
    void other.journal.append(events);
    return seen;
  });
  await reader.pull();
  expect([reader.row.seq, [...reader.journal.read()]]).toEqual([2, events]);
});

poolTest("a file beside the journal stays whole for its reader while another command replaces it", async () => {
  const { storeFile, fetch } = await queue();
  await storeFile("notices", "old");
  const { notices } = await fetch();
  await using reading = await open(notices);
  await storeFile("notices", "new");
  await fetch();
  expect([await reading.readFile("utf8"), readFileSync(notices, "utf8")]).toEqual(["old", "new"]);
});

poolTest("a file that is listed and then gone, as when another command removes it, fails nothing", async () => {
  const { storeFile, fetch } = await queue();
  await storeFile("setbacks/rejected-spans", "rejected");
  const { setbacks } = await fetch();
  symlinkSync("gone", join(setbacks, "unsent-spans"));
  await storeFile("setbacks/rejected-spans", "rejected again");
  await fetch();
  expect(readFileSync(join(setbacks, "rejected-spans"), "utf8")).toBe("rejected again");
});
