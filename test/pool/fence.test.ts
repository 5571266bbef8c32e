import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";
import { appendEvents } from "../../orchestrator/pool/append.ts";
import { claimForMachine, claimForPerson, endLease } from "../../orchestrator/pool/claims.ts";
import { Database } from "../../orchestrator/pool/database.ts";
import { createPoolWorld, poolTest, useServers } from "../support/pool.ts";

const servers = useServers();
const SEED = Number(process.env.SEED ?? 19);
const ROUNDS = 300;

/** A queued run, and two processes' connections to its database. */
async function queue() {
  const world = await createPoolWorld(servers, {}, { lease: "1m" });
  const key = await world.send("run", "Wait");
  const [old, next] = await Promise.all([1, 2].map(() => Database.open(world.pool.database)));
  onTestFinished(() => Promise.all([old.close(), next.close()]));
  const claim = (database, scheduledAt) =>
    claimForMachine(database, { key, workflow: `brood-${key}`, scheduledAt, machine: "m" });
  return { key, old, next, claim };
}

const warning = (seq, { epoch }) => ({ seq, time: "", run: "", type: "warning", message: String(epoch) });

poolTest(`no append gets in after a takeover has read the journal (seed ${SEED})`, async () => {
  const { old, next, claim } = await queue();
  let state = SEED;
  const random = (below) => {
    state = (state * 48271) % 2147483647;
    return state % below;
  };
  const count = async () => (await next.query("SELECT count(*)::int AS n FROM brood.events"))[0].n;
  let [held, stored, won] = [await claim(old, 1), 0, 0];
  for (let round = 2; round < ROUNDS; round++) {
    await endLease(old, held);
    const [size, appendAfterMs, claimAfterMs] = [1 + random(3), random(5), random(3)];
    const append = async () => {
      await sleep(appendAfterMs);
      for (let seq = stored; ; seq += size) {
        const events = Array.from({ length: size }, (_, index) => warning(seq + index + 1, held));
        if (!(await appendEvents(old, held, { events }))) return seq;
      }
    };
    const takeOver = async () => {
      await sleep(claimAfterMs);
      return { claimed: await claim(next, round), seen: await count() };
    };
    const [acknowledged, { claimed, seen }] = await Promise.all([append(), takeOver()]);
    expect([acknowledged, await count()], `round ${round}`).toEqual([seen, seen]);
    won += Number(seen > stored);
    [held, stored] = [claimed, seen];
  }
  expect(won).toBeGreaterThan(0);
});

poolTest("a stale attempt and a person both leave a run to its machine, and an append can be sent twice", async () => {
  const { key, old, next, claim } = await queue();
  const held = await claim(old, 10);
  expect([await claim(next, 9), await claim(next, 10), await claimForPerson(next, key)]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
  const append = (seq) => appendEvents(old, held, { events: [warning(seq, held)] });
  expect([await append(1), await append(1), await append(3)]).toEqual([true, true, false]);
  expect(await old.query("SELECT seq FROM brood.events")).toEqual([{ seq: 1 }]);
});
