import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { Stores } from "../../orchestrator/runs/stores.ts";
import { hold } from "../support/calls.ts";
import { only } from "../support/journal.ts";
import { createPoolWorld, poolTest, useServers } from "../support/pool.ts";
import { createWorld } from "../support/world.ts";

// What every store must do, whether its journals are files or rows.

const servers = useServers();

const KINDS = {
  "the local store": {
    test,
    createWorld: (script) => createWorld(script),
    stoppedRun: async (world) => (await world.run("Go")).outcome.run,
    liveRun: async (world) => (await world.brood("run", "--detach", "Go")).stdout.trim(),
    /** The environment of a second reader. */
    elsewhere: (world) => world.env,
  },
  "a pool's store": {
    test: poolTest,
    createWorld: (script) => createPoolWorld(servers, script, { lease: "30s" }),
    async stoppedRun(world) {
      const id = await world.send("run", "Go");
      expect((await world.brood("suspend", id)).stderr).toContain("suspended");
      return id;
    },
    liveRun: async (world) => (await Promise.all([world.send("run", "Go"), world.machine("north")]))[0],
    elsewhere: (world) => ({ ...world.env, BROOD_HOME: join(world.folder, "elsewhere") }),
  },
};

describe.each(Object.keys(KINDS))("%s", (name) => {
  const kind = KINDS[name];

  async function setUp(script = ["done"]) {
    const world = await kind.createWorld(script);
    const [store, other] = [world.env, kind.elsewhere(world)].map(
      (env) => new Stores({ cwd: world.cwd, env, flags: {} }),
    );
    const open = async (from, id) => {
      const view = await from.open(id);
      onTestFinished(() => view.close());
      return view;
    };
    onTestFinished(() => Promise.all([store, other].map(async (each) => (await each.findPool())?.database.close())));
    return { world, store, other, open };
  }

  kind.test("lists runs newest first and by project, and forgets one that is removed", async () => {
    const { world, store, other } = await setUp();
    const [first, second] = [await kind.stoppedRun(world), await kind.stoppedRun(world)];
    const ids = async (project) => (await other.list(project)).map(({ id }) => id);
    expect([await ids(), await ids(world.cwd), await ids(world.home)]).toEqual([[second, first], [second, first], []]);

    const release = await store.lock(first);
    expect([await other.lock(first), await other.acquire(first)]).toEqual([undefined, undefined]);
    await store.remove(first).finally(release);
    expect(await ids()).toEqual([second]);
    for (const id of [first, "0123456789", "'; DROP SCHEMA brood CASCADE; --"])
      await expect(other.open(id)).rejects.toThrow(`There is no run "${id}"`);
  });

  kind.test("has one writer at a time, whose events reach a follower whole and in order", async () => {
    const { world, store, other, open } = await setUp();
    const id = await kind.stoppedRun(world);
    const stamp = await other.stampOf(id);
    const writer = await store.acquire(id);
    const { seq: after } = writer.state;
    expect(await other.acquire(id)).toBeUndefined();
    const view = await open(other, id);
    expect(view.isSupervised()).toBe(true);
    const followed = Array.fromAsync(view.follow({ after }));

    const odd = ["\0", "\ud83d", "a\nb\r\n\u2028", `'"\\ $1 {,}`, "é".repeat(5_000_000)];
    const messages = [...odd, ...Array.from({ length: 4500 }, (_, index) => `Number ${index}`)];
    for (const [index, message] of messages.entries()) {
      writer.record({ type: "warning", agent: index % 2 ? "1" : undefined, message });
      if (index % 1000 === 0) await writer.written();
    }
    await writer.close();

    const events = (await followed).flat();
    expect(events.map(({ seq }) => seq - after)).toEqual(messages.map((_, index) => index + 1));
    expect(events.every(({ message }, index) => message === messages[index])).toBe(true);
    expect(view.isSupervised()).toBe(false);
    expect([...view.read({ after, agent: "1" })]).toHaveLength(Math.floor(messages.length / 2));
    expect([...view.readRunEvents()].filter(({ agent }) => agent)).toEqual([]);
    expect(only([...view.skim(["warning"])], "warning")).toEqual([]);
    await expect.poll(() => other.stampOf(id)).not.toBe(stamp);

    const next = await other.acquire(id);
    expect(next.state.seq).toBe(after + messages.length);
    await next.close();
  });

  kind.test("takes a command to a live run's supervisor, and says when there is none", async () => {
    const { world, store, other, open } = await setUp([hold("echo working"), "done"]);
    const id = await kind.liveRun(world);
    const view = await open(store, id);
    await expect.poll(async () => Object.values((await view.liveOutput("1")).tails)).toEqual(["working\n"]);
    expect(await other.acquire(id)).toBeUndefined();

    expect(await store.send(id, { action: "steer", agent: "1", text: "Faster" })).toBe(true);
    expect(only([...view.read()], "message.queued")).toMatchObject([{ text: "Faster" }]);
    await expect(other.send(id, { action: "steer", agent: "7", text: "Faster" })).rejects.toThrow(/no agent.*7/i);
    const huge = { action: "steer", agent: "1", text: "x".repeat(17_000_000) };
    await expect(other.send(id, huge)).rejects.toThrow("over the limit of 16 MB");

    expect(await other.send(id, { action: "abort" })).toBe(true);
    expect((await Array.fromAsync(view.follow())).flat().at(-1)).toMatchObject({
      type: "run.ended",
      status: "aborted",
    });
    expect(await other.send(id, { action: "pause" })).toBe(false);
    expect(await view.liveOutput()).toEqual({ agents: {}, tails: {} });
  });
});
