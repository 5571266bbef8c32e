import { expect, test } from "vitest";
import { bash, delegate, hold, requestsOf, userTexts } from "../../support/calls.ts";
import { only } from "../../support/journal.ts";
import { needs } from "../../support/needs.ts";
import { createWorld } from "../../support/world.ts";
import { AWAIT_GO, finished, isRunning, job, jobs, succeed, toldTo } from "./live.ts";

const resultsOf = (events) =>
  only(events, "tool.ended", { tool: "jobs" }).map(({ status, result }) => [status, result]);
const SERVER = `echo one; echo "ready 1"; ${AWAIT_GO}; printf 'ready 2'; sleep 711`;

test("each wait is for the next match, and shows only what is new", async () => {
  const world = await createWorld([
    job(SERVER),
    jobs("wait", "j1", { until: "^ready \\d" }),
    jobs("wait", "j1", { until: "^ready \\d", timeout: 0.2 }),
    [bash("touch go"), jobs("wait", undefined, { until: "^ready \\d" }), jobs("output", "j1")],
    [jobs("wait", "j1", { until: "(" }), jobs("kill", "j2"), jobs("kill", "j1"), jobs("list")],
    "done",
  ]);
  const { events } = await world.run("Serve");
  const state = (words) => expect.stringMatching(new RegExp(`\\[Job j1 \\(.*\\) ${words}\\]$`));
  const results = resultsOf(events);
  expect(results.map(([status, text]) => [status, text.split("[Job")[0]]).slice(0, 4)).toEqual([
    ["ok", "one\nready 1\n"],
    ["error", ""],
    ["ok", "ready 2\n"],
    ["ok", "one\nready 1\nready 2\n"],
  ]);
  expect(results.slice(1).map(([, text]) => text)).toEqual([
    state("is running. No new output matched: the wait timed out after 200ms."),
    state("is running. Its output matched."),
    state("is running."),
    expect.stringContaining("`until` must be a regular expression"),
    expect.stringContaining("There is no job j2."),
    state("was killed \\(as you asked\\)."),
    expect.stringMatching(/^Job j1 .* was killed/),
  ]);
  expect([only(events, "message.delivered"), only(events, "warning")]).toEqual([[], []]);
});

test("an end that nobody waits for comes once, as a message, and the job's changes are its call's", async () => {
  const world = await createWorld(
    [
      job(`${AWAIT_GO}; echo built > out; echo log-$((6*7)); exit 3`),
      bash("touch go; until [ -e seen ]; do sleep 0.02; done"),
      jobs("wait", "j1"),
      "done",
    ],
    { git: true, files: { ".gitignore": "go\nseen\n" } },
  );
  const run = world.start("run", "--json", "Build");
  await run.event("job.ended");
  world.write("seen", "");
  const events = await finished(world, run);
  expect(toldTo(world, "Build").match(/log-42/g)).toHaveLength(1);
  expect(userTexts(world.model.requests.at(-1)).at(-1)).toMatch(
    /^Job j1 .* failed with exit status 3. Its output:\nlog-42\n$/,
  );
  expect(only(events, "files.changed")).toMatchObject([{ agent: "1", files: [{ path: "out" }] }]);
});

test("a parent hears how its child's job ended, and of the one that was stopped", async () => {
  const world = await createWorld({
    Lead: [delegate("Child"), job("sleep 713"), "done"],
    Child: [[job("exit 4"), job("sleep 712")], jobs("wait", "j1"), "All is well"],
  });
  const { events } = await world.run("Lead");
  const [receipt] = requestsOf(world, "Lead")[1].results;
  expect(receipt).toContain(
    "- Last: `exit 4` failed with exit status 4\n- Stopped by Brood: what `sleep 712` had left running",
  );
  expect(only(events, "warning")).toMatchObject([{ agent: "1", message: expect.stringContaining("`sleep 713`") }]);
});

test.each(["worker", "supervisor"])(
  "a job whose %s is killed is reported as lost, and runs no more",
  async (victim) => {
    const world = await createWorld([
      job("echo begun; sleep 714"),
      [jobs("wait", "j1", { until: "begun" }), hold()],
      jobs("list"),
      "done",
    ]);
    let run = world.start("run", "--json", "Serve");
    await expect.poll(() => world.exists("held") && isRunning(world, "sleep 714")).toBe(true);
    process.kill(victim === "worker" ? (await run.event("attempt.started")).pid : run.pid, "SIGKILL");
    if (victim === "supervisor") run = await run.exited.then(() => world.start("resume", "--json"));
    const events = await finished(world, run);
    expect(only(events, "job.ended")).toMatchObject([{ status: "lost", reason: `its ${victim} died` }]);
    expect(toldTo(world, "Serve").match(/was lost .* Its outcome is unknown/g)).toHaveLength(1);
    expect(toldTo(world, "Serve").includes("Its output is not on record")).toBe(victim === "supervisor");
    expect(resultsOf(events).at(-1)[1]).toContain("was lost");
  },
);

test("a flood is bounded and still matched, a secret is blanked, and a timeout ends a job", async () => {
  const flood = "echo $API_TOKEN; yes flood | head -c 9000000; echo needle; yes after | head -c 9000000; sleep 715";
  const world = await createWorld(
    [
      job(flood),
      jobs("wait", "j1", { until: "needle" }),
      job("echo $API_TOKEN; sleep 716", { timeout: 0.5 }),
      jobs("wait", "j2"),
      "done",
    ],
    { env: { API_TOKEN: "tok-9d41be07c3a58f26" } },
  );
  const { events } = await world.run("Flood");
  const [[, flooded], [status, timedOut]] = resultsOf(events);
  expect([flooded.length < 51_000, flooded]).toEqual([
    true,
    expect.stringMatching(/not kept anywhere.*Its output matched/s),
  ]);
  expect([status, timedOut]).toEqual([
    "error",
    expect.stringMatching(/^\[key\]<API_TOKEN>\n.*at its timeout of 500ms/s),
  ]);
  expect(JSON.stringify(events)).not.toContain("tok-9d41");
});

test("a job that ends during the last turn costs the agent no answer", async () => {
  const answer = async () => {
    world.write("go", "");
    await run.event("job.ended");
    return "done";
  };
  const world = await createWorld([job(AWAIT_GO), answer], { settings: { limits: { turns: 2 } } });
  const run = world.start("run", "--json", "Build");
  expect((await finished(world, run)).at(-1).result).toBe("done");
});

test("an ended job says that it did not match, and a kill stops what it left", async () => {
  const world = await createWorld([
    job("sleep 718 & echo started"),
    jobs("wait", "j1", { until: "ready" }),
    jobs("kill", "j1"),
    () => `running: ${isRunning(world, "sleep 718")}`,
  ]);
  const { events, outcome } = await world.run("Serve");
  expect([...resultsOf(events).map(([, text]) => text), outcome.result]).toEqual([
    expect.stringContaining("exited 0. This output does not match."),
    expect.stringContaining("What it had left running was stopped."),
    "running: false",
  ]);
});

test("a steer ends a wait for a job, and jobs comes and goes with bash", async () => {
  const world = await createWorld({
    Wait: [job("sleep 717"), jobs("wait", "j1"), ({ results }) => results[0]],
    Look: ["ok"],
  });
  const run = world.start("run", "--json", "Wait", "--tools", "bash");
  await run.event("tool.started", { tool: "jobs" });
  await succeed(world, "steer", "last", "1", "Enough");
  expect((await finished(world, run)).at(-1).result).toContain(
    "It has not ended: the wait ended because there is a message",
  );
  await world.run("Look", "--read-only");
  expect([world.model.requests[0].tools, world.model.requests.at(-1).tools.includes("jobs")]).toEqual([
    ["bash", "jobs"],
    false,
  ]);
});

test("a hook that filters commands' output sees a job's first, and none is stored before", async () => {
  const command = `grep -q raw-42 && echo '{"hookSpecificOutput":{"hookEventName":"PostToolUse","updatedToolOutput":"filtered"}}'; true`;
  const world = await createWorld([job("echo raw-$((6*7))"), jobs("wait", "j1"), jobs("output", "j1"), "done"], {
    settings: {
      hooks: {
        PostToolUse: [
          { matcher: "Bash", hooks: [{ type: "command", command: command.replace("raw-42", "'raw-4[2]'") }] },
        ],
      },
    },
  });
  const { events } = await world.run("Print");
  expect(resultsOf(events).map(([, text]) => text)).toEqual(["filtered", "filtered"]);
  expect(JSON.stringify([events, world.model.requests.at(-1).messages])).not.toContain("raw-42");
});

needs(
  "bwrap",
  "socat",
  "rg",
)("a job is held to the rules and the sandbox", async () => {
  const world = await createWorld(
    [job("rm x"), job(`${AWAIT_GO}; echo in > in; echo out > ../out`), bash("touch go"), jobs("wait", "j1"), "done"],
    { settings: { permissions: { deny: ["bash(rm *)"] } } },
  );
  const { events } = await world.run("Try", "--sandbox");
  expect(only(events, "job.started")).toHaveLength(1);
  expect([world.exists("in"), world.exists("../out")]).toEqual([true, false]);
});
