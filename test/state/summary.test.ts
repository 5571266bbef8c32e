import { runInNewContext } from "node:vm";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { summarizeAgent } from "../../state/agent-summary.ts";
import { RunReader } from "../../state/reader.ts";
import { summarizeRun } from "../../state/run-summary.ts";
import { agentsOf } from "../../state/tree.ts";
import { busyStory, story } from "../dashboard/story.ts";
import { ROOT } from "../support/world.ts";

const summarizeAgents = (snapshot) => agentsOf(snapshot.run).map((agent) => summarizeAgent(snapshot, agent));

function snapshotOf(told, supervised = true) {
  const reader = new RunReader({ isSupervised: () => supervised, read: () => told.events });
  reader.read();
  return reader.snapshot(told.liveOutput, told.now);
}

test("running time leaves out where a run lay dead or suspended, whatever a person did meanwhile", () => {
  const told = story();
  told.agent("1");
  told.wait(2);
  const command = told.call("1", "bash", { command: "make" });
  told.wait(3600);
  told.add("message.queued", { agent: "1", from: "person", text: "Go on" });
  expect(summarizeRun(snapshotOf(told, false))).toMatchObject({
    status: "suspended",
    end: { cause: "crash" },
    runningMs: 2000,
  });

  told.wait(3600);
  command.end("", "interrupted");
  told.add("attempt.ended", { agent: "1", status: "interrupted" });
  told.add("run.ended", { status: "suspended", cause: "crash" });
  told.start();
  told.wait(3);
  expect(summarizeRun(snapshotOf(told))).toMatchObject({ status: "running", runningMs: 5000, resumes: 1 });

  told.add("run.ended", { status: "suspended", cause: "signal" });
  told.wait(3600);
  told.start();
  told.wait(4);
  expect(summarizeRun(snapshotOf(told))).toMatchObject({ runningMs: 9000, resumes: 2 });
});

test("the costs by model and by agent each add up to the run's", () => {
  const snapshot = snapshotOf(busyStory());
  const { usage, models } = summarizeRun(snapshot);
  const sum = (parts) => parts.reduce((total, part) => total + (part.usage.cost ?? 0), 0);
  expect([usage.cost, sum(models), sum(summarizeAgents(snapshot))]).toEqual(Array(3).fill(expect.closeTo(0.21, 9)));
  expect(models).toMatchObject([{ model: "local/qwen", requests: 8, failed: 1 }]);
});

test("an agent is quiet when neither it nor its output has moved, and a message to it is no progress", () => {
  const told = busyStory();
  told.add("message.queued", { agent: "1.3", from: "person", text: "Hello?" });
  const quiet = (snapshot) =>
    summarizeAgents(snapshot).flatMap(({ agent, quiet, idleMs }) => (quiet ? [[agent, idleMs]] : []));
  expect(quiet(snapshotOf(told))).toEqual([["1.3", 43_000]]);
  expect(quiet(snapshotOf(told, false))).toEqual([]);
});

test("the read model runs where there is no Node", async () => {
  const contents = `
    import { summarizeAgent } from "./state/agent-summary.ts";
    import { RunReader } from "./state/reader.ts";
    import { summarizeRun } from "./state/run-summary.ts";
    import { agentsOf } from "./state/tree.ts";
    export * from "./state/timeline.ts";
    export * from "./state/conversation.ts";
    export * from "./state/batch.ts";
    const snapshot = new RunReader({ isSupervised: () => false, read: () => JSON.parse(journal) }).read();
    const agents = agentsOf(snapshot.run).map((agent) => summarizeAgent(snapshot, agent));
    give(JSON.stringify([summarizeRun(snapshot), agents]));`;
  const { outputFiles } = await build({ stdin: { contents, resolveDir: ROOT }, bundle: true, write: false });
  const told = busyStory();
  const given = await new Promise((give) =>
    runInNewContext(outputFiles[0].text, {
      journal: JSON.stringify(told.events),
      give,
      performance,
      TextEncoder,
      TextDecoder,
    }),
  );
  const snapshot = snapshotOf(told, false);
  expect(given).toBe(JSON.stringify([summarizeRun(snapshot), summarizeAgents(snapshot)]));
});
