import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import { listRunFolders } from "../../orchestrator/store/folders.ts";
import { openDatabase } from "../../system/database.ts";
import { expectWhole, only, parseLines } from "../support/journal.ts";
import { call, httpError } from "../support/model.ts";
import { needs } from "../support/needs.ts";
import { openTerminal } from "../support/terminal.ts";
import { createWorld } from "../support/world.ts";

const hold = call("bash", { command: "touch held; until [ -e go ]; do sleep 0.05; done" });
const isHeld = (world) => expect.poll(() => world.exists("held")).toBe(true);
const json = async (world, ...args) => JSON.parse((await world.brood(...args, "--json")).stdout);

async function detach(world, task) {
  const { status, stdout, stderr } = await world.brood("run", "--detach", { input: task });
  expect(status, stderr).toBe(0);
  return stdout.trim();
}

test("a detached run can be steered at once, and waits for the answer that `ls`, `status` and `wait` ask for", async () => {
  const world = await createWorld({
    Work: [call("ask", { question: "Which port?" }), ({ results }) => `${results}`, "last"],
  });
  const id = await detach(world, `Work ${"x".repeat(200_000)}`);
  expect((await world.brood("steer", id, "1", "One more thing", "--follow-up")).status).toBe(0);

  const waiting = world.start("wait", id);
  const [command, request] = await waiting.printed(/brood answer \S+ (\S+)/);
  expect((await world.brood("ls")).stdout).toMatch(/needs you[\s\S]*brood status/);
  expect((await world.brood("status")).stdout).toMatch(new RegExp(`blocked[^]*Which port\\?\\s+${command}`));
  expect((await json(world, "status")).requests).toEqual([
    { request, agent: "1", kind: "question", text: "Which port?" },
  ]);

  expect((await world.brood("answer", id, request, "80", { env: { BROOD_RUN: id } })).status).toBe(2);
  expect((await world.brood("answer", id, request, "8443")).status).toBe(0);
  expect(await waiting.exited).toMatchObject({ status: 0, stdout: "last\n" });
  expect((await world.brood("show", id, "1")).stdout).toMatch(
    /→ ask[\s\S]*│ .*8443[\s\S]*From you .*\n.*One more thing/,
  );
  await expect.poll(world.leftovers).toEqual([]);
});

test("`status`, `ls`, `wait` and a resume say that a run is paused, and `status` has its jobs and its list", async () => {
  const items = [{ text: "Serve", status: "active" }];
  const serve = call("bash", { command: "sleep 600", background: true });
  const world = await createWorld({ Work: [[call("todo", { items }), serve], hold, "done"] });
  const id = await detach(world, "Work");
  await isHeld(world);
  const goOn = `To go on: brood unpause ${id}`;
  expect((await world.brood("pause", id)).stderr).toContain("Agent 1 will first finish");
  expect((await world.brood("status")).stdout).toMatch(
    /: paused,.*tool, then pauses.*0\/1 Serve.*agent 1, job j1 is running: sleep 600.*brood unpause/s,
  );
  const waiting = world.start("wait");
  await waiting.printed(new RegExp(goOn));
  expect((await world.brood("interrupt", id, "1")).stderr).toMatch(/interrupted in `bash touch held.*brood unpause/s);
  expect((await world.brood("ls")).stdout).toMatch(new RegExp(`${id} +paused[^]*${goOn}`));

  process.kill((await world.journal())[0].pid, "SIGKILL");
  await waiting.exited;
  expect(await json(world, "status")).toMatchObject({
    paused: true,
    agents: [{ todos: items, jobs: [{ job: "j1", status: "lost" }] }],
  });
  const resumed = world.start("resume");
  await resumed.printed(new RegExp(`resumed.*${goOn}`));
  expect((await world.brood("unpause", id)).stderr).toBe("The run is unpaused.\n");
  expect(await resumed.exited).toMatchObject({ status: 0, stdout: "done\n" });
});

needs("tmux")("a detached run outlives its terminal, and SIGTERM suspends it", async () => {
  const world = await createWorld({ Work: [hold, "done"] });
  const terminal = openTerminal(world, ["run", "Work", "--detach"]);
  expect(await terminal.exited()).toBe(0);
  terminal.close();
  await isHeld(world);
  expect((await json(world, "status")).status).toBe("running");
  process.kill((await world.journal())[0].pid, "SIGTERM");
  expect((await world.brood("wait")).status).toBe(143);
});

test("restart, compact and abort reach the journal, which `events --follow` and `watch` print to its end", async () => {
  const world = await createWorld({ Work: [call("delegate", { task: "Part" }), "done"], Part: () => hold });
  const id = await detach(world, "Work");
  const [following, watching] = [world.start("events", "--follow"), world.start("watch")];
  await isHeld(world);
  expect((await world.brood("restart", id, "1.9")).status).toBe(2);
  expect((await world.brood("restart", id, "1.1", "--model", "scripted/other")).status).toBe(0);
  await following.event("model.started", { model: "scripted/other" });
  expect((await world.brood("compact", id, "1.1", "Keep the names")).status).toBe(0);
  expect((await world.brood("abort", id, "1.1")).status).toBe(0);

  const events = parseLines((await following.exited).stdout);
  expectWhole(events);
  expect(only(events, "recovery", { action: "compact" })).toMatchObject([{ instructions: "Keep the names" }]);
  expect(only(events, "agent.ended").map(({ status }) => status)).toEqual(["aborted", "succeeded"]);
  expect((await watching.exited).stdout).toMatch(/1\.1 .* aborted/);
});

test("a run whose supervisor died is shown as suspended, with the way to go on", async () => {
  const world = await createWorld({ Work: [hold] });
  const run = world.start("run", "Work");
  await isHeld(world);
  run.kill("SIGKILL");
  await run.exited;
  expect(await json(world, "status")).toMatchObject({ status: "suspended", agents: [{ state: "suspended" }] });
  for (const command of ["ls", "status"])
    expect((await world.brood(command)).stdout).toMatch(/suspended[\s\S]*brood resume/);
  expect((await world.brood("wait")).status).toBe(3);
  await world.brood("abort", "last");
  expect((await world.brood("wait")).status).toBe(1);
});

test("an agent's control codes reach no command's output, and JSON keeps them", async () => {
  const text = "Work \x1b]0;title\x07\x9b2J\u202e\u2028";
  const world = await createWorld({ Work: [call("bash", { command: `echo '${text}'` }), text] });
  await world.run(text);
  for (const line of ["ls", "status", "show last 1", "watch", "events", "ls --json", "show last 1 --json"]) {
    const { stdout } = await world.brood(...line.split(" "));
    expect(stdout, line).toContain("title");
    expect(stdout, line).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  }
  expect((await json(world, "status")).agents[0].task).toBe(text);
  expect((await world.brood("show", "last", "1.4")).status).toBe(2);
});

test("a damaged run is named and breaks nothing, and prune takes all that is old but the live run", async () => {
  const world = await createWorld({ Quick: ["done"], Work: [hold, "done"] });
  const [damaged, whole] = [(await world.run("Quick")).outcome.run, (await world.run("Quick")).outcome.run];
  for (const entry of readdirSync(world.store, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isFile() && path.includes(damaged) && entry.name.includes("journal"))
      writeFileSync(path, "rubbish".repeat(999));
  }
  const live = await detach(world, "Work");
  const listed = async () => (await json(world, "ls")).map(({ run, status }) => `${run} ${status}`);
  expect(await listed()).toEqual([`${live} running`, `${whole} succeeded`, `${damaged} unreadable`]);
  expect((await world.brood("ls")).stdout).toMatch(new RegExp(`${damaged}.*damaged`));
  expect((await world.brood("status", damaged)).status).toBe(2);

  expect((await world.brood("prune", "--older-than", "1h")).stdout).toContain("Deleted 0 of 3");
  expect((await world.brood("prune", "--older-than", "0s")).stdout).toContain("Deleted 2 of 3");
  expect(await listed()).toEqual([`${live} running`]);
});

test("prune leaves a newer Brood's run alone", async () => {
  const world = await createWorld({ Quick: ["done"] });
  await world.run("Quick");
  const [folder] = readdirSync(join(world.store, "runs"));
  const journal = new DatabaseSync(join(world.store, "runs", folder, "journal.db"));
  journal.exec("PRAGMA user_version = 99");
  journal.close();
  expect((await world.brood("prune", "--older-than", "0s")).stdout).toContain("Deleted 0 of 1");
});

test("prune spares a suspended run whose agents' events are damaged", async () => {
  const world = await createWorld([httpError(401)]);
  const { outcome } = await world.run("Go");
  const journal = openDatabase(join(listRunFolders(world.store)[0].folder, "journal.db"), {});
  journal.exec("UPDATE events SET body = '{' WHERE agent IS NOT NULL");
  journal.close();
  expect(outcome.status).toBe("suspended");
  expect((await world.brood("prune", "--older-than", "1ms")).stdout).toContain("spared 1 suspended");
});

test("aborting a suspended run is no resume, and adds nothing to its running time", async () => {
  const world = await createWorld([httpError(401)]);
  await world.run("Go");
  const figures = async () => /Running time.*?Agents/s.exec((await world.brood("report", "-o", "-")).stdout)[0];
  const before = await figures();
  expect((await world.brood("abort", "last")).status).toBe(0);
  expect(await figures()).toBe(before);
  expect((await world.brood("watch")).stdout).not.toContain("resumed");
});
