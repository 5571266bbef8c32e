import { expect, test } from "vitest";
import { Digest } from "../../dashboard/digest/digest.ts";
import { readSteps } from "../../dashboard/digest/steps.ts";
import { diffSheetOf } from "../../dashboard/digest/work.ts";
import { RunReader } from "../../state/reader.ts";
import { createStory, USAGE } from "../support/story.ts";
import { piecesOf, reportOf } from "./story-report.ts";

function follow({ view: source }) {
  const digest = new Digest();
  const reader = new RunReader(source, (event, run) => digest.add(event, run));
  return {
    digest,
    sheet: (...options) => digest.sheet(reader.read(), ...options),
    steps(agent, seqs = undefined) {
      const snapshot = reader.read();
      return [...readSteps({ source, digest, snapshot }, agent, seqs ?? digest.stepSeqs(agent))];
    },
  };
}

function begin() {
  const story = createStory();
  story.run();
  story.create("1", "Work");
  story.attempt("1");
  return story;
}

test("a step keeps its seq from its start to its end, and says where its live text is", () => {
  const story = begin();
  const { digest, steps } = follow(story);
  const endRequest = story.request("1");
  const open = steps("1").at(-1);
  expect(open).toMatchObject({ kind: "reply", live: { from: "tails", key: endRequest.span } });
  endRequest({ reply: { parts: [{ type: "text", text: "Hello" }] } });
  expect(steps("1").at(-1)).toMatchObject({ seq: open.seq, parts: [{ text: "Hello" }], live: undefined });

  story.reply("1", { type: "call", id: "c", name: "bash", args: {} });
  const endCall = story.call("1", "bash", { command: "rm a" }, "c");
  story.add("request.opened", { agent: "1", request: "q1", kind: "approval", toolCallId: "c", text: "rm a" });
  expect(steps("1").map(({ kind }) => kind)).toEqual(["message", "reply", "call", "message"]);
  expect(steps("1").filter(({ live }) => live)).toMatchObject([{ status: "running", remark: "waits for approval" }]);
  story.add("request.closed", { agent: "1", request: "q1", kind: "approval", timedOutMs: 300_000 });
  endCall({ status: "error", exitStatus: 2 });
  steps("1");
  expect(steps("1", digest.troubleSeqs("1"))).toMatchObject([
    { remark: "exit status 2", isTrouble: true },
    { label: "Nobody answered within 5m00s" },
  ]);
  expect(steps("1").filter(({ live }) => live)).toEqual([]);
});

test("any choice of steps reads as it does in the whole, however far off a call's end lies", () => {
  const story = begin();
  const endOuter = story.call("1", "script", {});
  for (let call = 0; call < 500; call++) story.call("1", "read", { call })({ result: `of ${call}` });
  endOuter({ result: "outer" });
  const { steps } = follow(story);
  const all = steps("1");
  expect([all.length, all[1].result, all.at(-1).result]).toEqual([502, "outer", "of 499"]);
  for (const every of [2, 99, 100, 101, 333]) {
    const some = all.filter((_, index) => index % every === 1);
    expect(
      steps(
        "1",
        some.map(({ seq }) => seq),
      ),
    ).toEqual(some);
  }
});

test.for([
  ["crash", "restart", "make"],
  ["user", "restart", "make"],
  ["loop", "nudge", "make"],
  ["overflow", "compact", undefined],
])("a recovery from %s links to the step that it came from", ([cause, action, command]) => {
  const story = begin();
  story.call("1", "bash", { command: "false" })({ status: "error" });
  const end = story.call("1", "bash", { command: "make" });
  if (cause !== "user") end({ status: cause === "crash" ? "interrupted" : "ok" });
  story.add("recovery", { agent: "1", cause, action });
  const { sheet, steps } = follow(story);
  const [step] = steps("1", [sheet().recoveries.items[0].where.step]);
  expect([step.kind, step.args?.command, step.isTrouble]).toEqual([command ? "call" : "notice", command, true]);
});

test("a message to many agents is one request, and one that was not delivered or was rewound says so", () => {
  const story = begin();
  story.create("2", "More");
  const say = (agent, text) => story.add("message.queued", { agent, from: "person", text });
  say("1", "Again");
  story.add("message.delivered", { agent: "1", from: "person", text: "Again", id: story.events.length });
  say("2", "Again");
  story.add("agent.rewound", { agent: "1", to: 3 });
  say("1", "Again");
  expect(follow(story).sheet().requests.items).toMatchObject([
    { kind: "task", to: { step: 2 }, isLeft: false },
    { text: "Again", others: 1, to: { step: 6 }, isLeft: true },
    { text: "Again", others: 0, to: { step: undefined }, isLeft: false },
  ]);
});

test("a watchdog that gives up is among the stops, with its reason", () => {
  const story = begin();
  story.add("run.ended", { status: "suspended", cause: "network", message: "No route" });
  story.add("resume.cancelled", { cause: "setup", message: "The settings do not load" });
  expect(
    follow(story)
      .sheet()
      .troubles.items.map(({ cause, message }) => [cause, message]),
  ).toEqual([
    ["network", "No route"],
    ["setup", "The settings do not load"],
  ]);
});

test("the page's sheet is bounded, and neither its cap nor a filter hides what costs most or has failed", () => {
  const story = begin();
  for (let child = 1; child <= 700; child++) {
    const [agent, cost] = [`1.${child}`, child === 650 ? 5 : 0.01];
    story.create(agent, `Module ${child}: ${"long ".repeat(2000)}`);
    story.request(agent)({ usage: { ...USAGE, cost } });
    story.add("recovery", { agent, cause: "server", action: "retry", message: "no ".repeat(2000) });
    story.add("agent.ended", { agent, status: child === 700 ? "failed" : "succeeded", result: "x".repeat(9000) });
  }
  const { sheet } = follow(story);
  const page = sheet();
  expect(JSON.stringify(page).length).toBeLessThan(600_000);
  expect([page.agents.leftOut, page.recoveries.leftOut, page.agentCount]).toEqual([201, 600, 701]);
  expect([page.agents.items.at(-1).agent, page.spenders.items[0].agent]).toEqual(["1.700", "1.650"]);
  expect(sheet("page", { text: "MODULE 651:" }).agents.items.map(({ agent }) => agent)).toEqual(["1.651"]);
  expect(sheet("whole").agents.items).toHaveLength(701);
});

test("the report reads a conversation only as fast as its pieces are taken", async () => {
  const story = createStory().tell((story) => {
    for (let call = 0; call < 1000; call++) story.call("1", "read", {})({ result: "x".repeat(10_000) });
  });
  let count = 0;
  function* read(filter) {
    for (const event of story.view.read(filter)) {
      if (filter.agent) count++;
      yield event;
    }
  }
  const taken = Iterator.from(await piecesOf({ ...story.view, read }))
    .take(5)
    .toArray();
  expect(Math.max(...taken.map(({ length }) => length))).toBeLessThan(100_000);
  expect(count).toBeGreaterThan(10);
  expect(count).toBeLessThan(100);
});

test.for(["+123456789\n", "+1234567890"])(
  "a huge patch of %j shows its start, and counts what is left out",
  (piece) => {
    const patch = Buffer.from(piece.repeat(100_000));
    const [file] = diffSheetOf({ files: [{ path: "a", patch }], notes: [] }).files;
    expect([file.patch.length, file.charactersLeftOut]).toEqual([1_000_000, 100_000]);
  },
);

test("the report's summary, with its time and its cost by model, comes before the conversations", async () => {
  const story = createStory().tell((story) => story.reply("1", "Done"));
  const parts = (await reportOf(story)).split('id="conversations"');
  expect(parts).toHaveLength(2);
  for (const part of ['id="outcome"', "<dt>Running time</dt>", "<th>By model</th>"]) expect(parts[0]).toContain(part);
});
