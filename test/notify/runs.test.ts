import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { bash, delegate } from "../support/calls.ts";
import { only, parseLines } from "../support/journal.ts";
import { killAll, untilQuiet } from "../support/keep-alive.ts";
import { call, httpError } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

const command = "cat >> notices";
const noticesOf = (world, file = "notices") => (world.exists(file) ? parseLines(world.read(file)) : []);
const kindsOf = (world, file) => noticesOf(world, file).map(({ event, status }) => status ?? event);
const detach = async (world, ...args) => (await world.brood("run", "--detach", ...args)).stdout.trim();

async function startHook(answer) {
  const received = [];
  const server = createServer(async (request, response) => {
    received.push(await json(request));
    response.writeHead(...[answer(received.length)].flat()).end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${server.address().port}`, received };
}

test("a child's question, a death and an abort with no supervisor are each told once", async () => {
  const question = "Use sk-0123456789abcdef? $(touch injected) \x1b]0;title\x07";
  const world = await createWorld(
    { Lead: [delegate("Kid")], Kid: [call("ask", { question })] },
    { settings: { notify: { command } }, env: { MY_TOKEN: "sk-0123456789abcdef" } },
  );
  const id = await detach(world, "Lead");
  const kill = async () => process.kill(only(await world.journal(), "run.started").at(-1).pid, "SIGKILL");
  await expect.poll(() => kindsOf(world)).toEqual(["asks"]);
  await kill();
  await expect.poll(world.leftovers).toEqual([]);
  await world.brood("resume", "--detach");
  await world.brood("suspend");
  await expect.poll(world.leftovers).toEqual([]);
  await world.brood("abort", id);
  expect(kindsOf(world)).toEqual(["asks", "suspended", "suspended", "aborted"]);
  const [asks, died] = noticesOf(world);
  expect(asks).toEqual({
    id: `${id}-r1`,
    run: id,
    event: "asks",
    agent: "1.1",
    text: `[Lead] Agent 1.1 asks: Use [key]<MY_TOKEN>? $(touch injected) ␛]0;title␇\nTo answer: brood answer ${id} r1 "YOUR ANSWER"`,
  });
  expect(died.text).toBe(`[Lead] Run ${id} is suspended (crash): The supervisor died. To go on: brood resume ${id}`);
  expect([new Set(noticesOf(world).map(({ id }) => id)).size, world.exists("injected")]).toEqual([4, false]);
});

test("a notice that was on its way when its notifier died comes again with the same id", async () => {
  const notify = { command: `${command}; [ -e once ] || { touch once; kill -KILL $PPID; }` };
  const world = await createWorld([call("ask", { question: "Which?" })], { settings: { notify } });
  const id = await detach(world, "Go");
  await expect.poll(() => noticesOf(world).map((notice) => notice.id)).toEqual([`${id}-r1`, `${id}-r1`]);
});

test("a URL is tried again, and what it refuses is said without its token and sent by the next start", async () => {
  let status = (count) => (count === 1 ? 503 : 403);
  const hook = await startHook((count) => status(count));
  const world = await createWorld([bash("echo $HOOK"), "done", "again"], {
    settings: { notify: { url: `\${HOOK}` } },
    env: { HOOK: `${hook.url}/my-topic` },
  });
  const { stderr, stdout, outcome } = await world.run("Go");
  const warning = "warning: A notice was not delivered: notify.url answered with status 403.";
  expect([outcome.status, hook.received.length]).toEqual(["succeeded", 2]);
  expect(stderr).toContain(warning);
  expect(stdout + stderr).not.toContain("my-topic");
  expect((await world.brood("status")).stderr).toContain(warning);

  status = () => 204;
  await world.brood("resume", "--message", "More");
  const [first, , late, last] = hook.received;
  expect([hook.received.length, late.id, last.id === first.id]).toEqual([4, first.id, false]);
  expect((await world.brood("status")).stderr).toBe("");
});

test("a command that floods and hangs holds up nothing, is ended, and is named", async () => {
  const notify = { command: "head -c 20000000 /dev/zero | tee /dev/stderr; sleep 300" };
  const world = await createWorld(["done"], { settings: { notify } });
  expect(await world.brood("run", "Go")).toMatchObject({
    status: 0,
    stdout: "done\n",
    stderr: expect.stringContaining("slow to go out"),
  });
  await expect.poll(world.leftovers).toEqual([]);
  expect((await world.brood("wait")).stderr).toContain("notify.command did not finish in time");
});

test("a detached run leaves no process behind for a command that keeps failing", async () => {
  const world = await createWorld(["done"], { settings: { notify: { command: "echo try >> ../tries; exit 1" } } });
  await detach(world, "Go");
  await untilQuiet(world);
  expect(world.read("../tries")).toBe("try\n".repeat(3));
  expect((await world.brood("wait")).stderr).toContain("exited with status 1");
});

test("a silent command is told as stuck once, and one that prints is not", async () => {
  const world = await createWorld(
    [
      bash("for i in $(seq 25); do echo $i; sleep 0.1; done"),
      bash("until [ -s notices ]; do sleep 0.1; done; sleep 1.2"),
      "done",
    ],
    { settings: { notify: { command, on: ["stuck"] }, timeouts: { stuck: "1s" } } },
  );
  await world.run("Go");
  expect(noticesOf(world)).toMatchObject([
    { event: "stuck", agent: "1", text: expect.stringContaining("`bash until") },
  ]);
});

test("a project's notify needs trust, and adds to the user's own", async () => {
  const project = { notify: { command: "cat >> theirs", url: null, on: ["ended"] }, timeouts: { stuck: null } };
  const world = await createWorld(["done"], {
    settings: { notify: { command } },
    files: { ".brood/config.yaml": JSON.stringify(project) },
  });
  const { stderr } = await world.run("Go");
  expect(stderr).toContain("goes without notify.command in .brood/config.yaml");
  expect(stderr).toContain("cannot loosen your own timeouts.stuck");
  expect((await world.brood("trust")).stdout).toContain('run "cat >> theirs"');
  await world.run("Go");
  expect([kindsOf(world), kindsOf(world, "theirs")]).toEqual([["succeeded", "succeeded"], ["succeeded"]]);

  world.write(join(world.home, "bad.yaml"), "notify: { url: 'htps://example.invalid/tok' }");
  const refused = await world.brood("run", "Go", "--config", join(world.home, "bad.yaml"));
  expect([refused.status, refused.stderr]).toEqual([2, expect.stringMatching(/notify.url: The value must be a URL/)]);
});

test("a detached run's notifier waits out a Retry-After, holds up no `wait`, and makes way for the next start's", async () => {
  const hook = await startHook((count) => (count === 1 ? [429, { "retry-after": "200" }] : 200));
  const world = await createWorld(["done", "again"], { settings: { notify: { url: hook.url } } });
  await detach(world, "Go");
  await expect.poll(async () => (await world.brood("wait")).stderr).toMatch(/keeps trying: notify.url .* 429/);
  await world.brood("resume", "--message", "More");
  await untilQuiet(world);
  const [first, late] = hook.received;
  expect([hook.received.length, late.id, (await world.brood("status")).stderr]).toEqual([3, first.id, ""]);
});

test("an end whose notice a reboot cut off is named, and sent once by resume --all", async () => {
  const notify = { command: `[ -e began ] || { touch began; sleep 300; }; ${command}` };
  const world = await createWorld(["done"], { settings: { notify } });
  await detach(world, "Go");
  await expect.poll(() => world.exists("began")).toBe(true);
  await killAll(world);
  expect((await world.brood("status")).stderr).toMatch(/not delivered: notify.command.*resume --all/s);
  for (const _ of [1, 2]) expect(await world.brood("resume", "--all")).toMatchObject({ status: 0, stdout: "" });
  expect([kindsOf(world), (await world.brood("status")).stderr]).toEqual([["succeeded"], ""]);
});

async function waitingWithHook() {
  const hook = await startHook(() => 200);
  const settings = { notify: { url: `\${HOOK}` }, retry: { attempts: 1, maxDelay: "1h" } };
  const [world, env] = [await createWorld([httpError(503)], { settings }), { HOOK: hook.url }];
  await world.brood("run", "Go", "--keep-alive", { env });
  await expect.poll(() => hook.received).toHaveLength(1);
  return { hook, world, env };
}

test("a refusal under resume --all is shown with its cause, and the next one tries again", async () => {
  const { world, env } = await waitingWithHook();
  await killAll(world);
  expect((await world.brood("resume", "--all")).status).toBe(1);
  expect((await world.brood("status")).stderr).toMatch(/could not resume the run.*HOOK/);
  expect((await world.brood("watch", "--all")).stdout).toContain("could not resume the run");
  expect((await world.brood("resume", "--all", { env })).stdout).toMatch(/^\w+\n$/);
  expect((await world.brood("status")).stderr).toBe("");
});

test("an abort from a shell without the URL's variable is told by the notifier that waits, with no warning", async () => {
  const { hook, world } = await waitingWithHook();
  expect((await world.brood("abort", "last")).stderr).not.toContain("notice");
  await untilQuiet(world);
  expect(hook.received.map(({ status }) => status)).toEqual(["suspended", "aborted"]);
});
