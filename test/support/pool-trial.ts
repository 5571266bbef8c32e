import { once } from "node:events";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { agents, bash, delegate } from "./calls.ts";
import { expectTraceOf, startCollector } from "./collector.ts";
import { expectWhole, only } from "./journal.ts";
import { createPoolWorld, poolTest } from "./pool.ts";
import { startProxies } from "./proxy.ts";

/** On a computer that is busy with other work, a lease would end with no fault. */
export const SLOWNESS = Number(process.env.TEST_SLOWNESS ?? 1);
export const LEASE_MS = 5000 * SLOWNESS;

export const trialTest = (title, run) => poolTest(title, run, 60 * LEASE_MS);

/** Each leaves its word in a file of the run's, and in a log outside it that no takeover restores. */
const step = (word, file, between = ":") =>
  bash(`echo ${word} $MACHINE >> $TEST_WORLD/calls; ${between}; echo ${word} >> ${file}`);
const WAIT = "echo $MACHINE >> half; while [ -e $TEST_WORLD/gate ]; do sleep 0.1; done; mv half $TEST_WORLD";
const WORDS = ["one", "two", "three", "four"];

/** A role that asks again for a call that was interrupted. */
export const inTurn =
  (...replies) =>
  (request) => {
    const done = request.messages.filter(({ role, text }) => role === "tool" && !text.includes("was interrupted"));
    const reply = replies[done.length];
    return typeof reply === "function" ? reply(request) : reply;
  };

/**
 * A pool with a collector and a recipient of notices, and one piece of work for it: a lead and a child in a worktree,
 * whose second request or second command can be held up. `script` adds other tasks.
 */
export async function createTrial(servers, { script = {}, settings = {}, ...options } = {}) {
  const [collector, hook] = await Promise.all([startCollector(), startHook()]);
  const request = { reached: Promise.withResolvers(), gate: undefined };
  const gated = async () => {
    request.reached.resolve();
    await request.gate?.promise;
    return step("three", "b.txt", WAIT);
  };
  const world = await createPoolWorld(
    servers,
    {
      Work: inTurn(
        step("one", "a.txt"),
        delegate("Child", { isolation: "worktree" }),
        agents("merge", "1.1"),
        step("four", "a.txt"),
        "done",
      ),
      Child: inTurn(step("two", "b.txt"), gated, "ok"),
      Greet: ["hello"],
      Touch: [bash("touch made"), "touched"],
      ...script,
    },
    {
      ...options,
      settings,
      lease: `${LEASE_MS}ms`,
      env: { ...collector.env, OTEL_BSP_SCHEDULE_DELAY: "100", ...options.env },
    },
  );
  const machines = [];
  const calls = () => (world.exists("../calls") ? world.read("../calls").trim().split("\n") : []);
  const rowOf = async (run) => (await world.sql("SELECT * FROM brood.runs WHERE key = $1", [run]))[0];
  const eventsOf = async (run) =>
    (await world.sql("SELECT body FROM brood.events WHERE run = $1 ORDER BY seq", [run])).map(({ body }) =>
      JSON.parse(body),
    );
  const untilIdle = async () => {
    const own = machines.map(({ program }) => program.pid);
    await expect.poll(() => world.leftovers().filter(({ pid }) => !own.includes(pid))).toEqual([]);
  };

  const trial = {
    ...world,
    collector,
    notices: hook.received,
    calls,
    rowOf,
    eventsOf,
    untilIdle,

    /** With `isProxied` it has a `database` and a `temporal`, which are its own ways to the servers. */
    async machine(name, { isProxied = false, ...more } = {}) {
      const proxies = isProxied ? await startProxies(servers, world.pool) : {};
      const own = { notify: { url: hook.url }, ...more.settings };
      const machine = await world.machine(name, { ...more, pool: proxies.pool, settings: own });
      machines.push(machine);
      return Object.assign(machine, proxies);
    },

    /** The child's second request gets no answer until `open`. */
    holdRequest() {
      request.gate = Promise.withResolvers();
      return { reached: () => request.reached.promise, open: request.gate.resolve };
    },

    /** The child's second command, which has left its machine's name in the file `half`, runs until `open`. */
    holdCommand() {
      world.write("../gate", "");
      return {
        reached: (machine = "north") => expect.poll(calls).toContain(`three ${machine}`),
        isRunningOn: (machine) => machine.processes().some(({ command }) => command.includes("/gate")),
        open: () => rmSync(join(world.folder, "gate")),
      };
    },

    async untilEvent(run, type, fields = {}, nth = 1) {
      const find = async () => only(await eventsOf(run), type, fields)[nth - 1];
      await expect.poll(find, { message: `${type} ${JSON.stringify(fields)}` }).toBeDefined();
      return find();
    },

    async ok(...args) {
      const exit = await world.brood(...args);
      expect(exit.status, `${args[0]}: ${exit.stderr}`).toBe(0);
      return exit;
    },

    status: async (run) => JSON.parse((await world.brood("status", run, "--json")).stdout),

    /**
     * The run has stopped with a whole journal and one whole trace, these notices have been sent, and nothing of it is
     * left on a machine. With `mayRepeat` a supervisor was killed, whose last spans may have arrived twice.
     */
    async expectOver(run, { notices, mayRepeat = false }) {
      await expect.poll(() => rowOf(run)).toMatchObject({ due: null, is_delivered: true });
      await untilIdle();
      const events = await eventsOf(run);
      expectWhole(events.slice(0, events.findLastIndex(({ type }) => type === "run.ended") + 1));
      const spans = collector.spans.filter(({ traceId }) => traceId === events[0].traceId);
      expectTraceOf(events, mayRepeat ? [...new Map(spans.map((span) => [span.spanId, span])).values()] : spans);
      expect(new Set(only(events, "run.started").map(({ traceId }) => traceId)).size).toBe(1);
      const told = hook.received.filter((notice) => notice.run === run);
      expect(told.map(({ event, status }) => status ?? event)).toEqual(notices);
      await expect.poll(() => machines.flatMap(livesOn)).toEqual([]);
      return events;
    },

    /** Besides, the work was done once, every command that ran is in the journal, and a merge gives the right files. */
    async expectDone(run, { notices = ["succeeded"], ...more } = {}) {
      expect((await trial.ok("wait", run)).stdout).toBe("done\n");
      const events = await trial.expectOver(run, { notices, ...more });
      for (const word of WORDS) {
        const asked = only(events, "tool.started").filter(({ args }) => args.command?.startsWith(`echo ${word} `));
        const finished = asked.flatMap(({ span }) => only(events, "tool.ended", { span, status: "ok" }));
        expect(finished, word).toHaveLength(1);
        expect(calls().filter((line) => line.startsWith(word)).length, word).toBeLessThanOrEqual(asked.length);
      }
      await trial.ok("merge", run);
      expect([world.read("a.txt"), world.read("b.txt")]).toEqual(["start\none\nfour\n", "two\nthree\n"]);
      expect(world.git("status", "--short")).toBe(" M a.txt\n?? b.txt\n");
      return events;
    },
  };
  return trial;
}

/** A run at the child's second request, on a machine with proxies. */
export async function startHeld(servers) {
  const trial = await createTrial(servers);
  const [north, held] = [await trial.machine("north", { isProxied: true }), trial.holdRequest()];
  const run = await trial.send("run", "Work");
  await held.reached();
  return { trial, north, held, run };
}

/** Why each start ended. */
export const endsOf = (events) => only(events, "run.ended").map(({ status, cause }) => cause ?? status);

export const supervisorsOn = (machine) =>
  machine.processes().filter(({ command }) => command.endsWith("pool supervise"));

function livesOn({ home }) {
  const pools = join(home, "store/pool");
  const folders = existsSync(pools) ? readdirSync(pools).map((name) => join(pools, name, "lives")) : [];
  return folders.filter(existsSync).flatMap((folder) => readdirSync(folder));
}

async function startHook() {
  const received = [];
  const server = createServer(async (request, response) => {
    await json(request).then(
      (notice) => received.push(notice),
      () => {},
    );
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, received };
}
