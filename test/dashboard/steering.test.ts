import { expect, test } from "vitest";
import { plainLine } from "../../dashboard/plain.ts";
import { Feed } from "../../dashboard/terminal/feed.ts";
import { initialUi } from "../../dashboard/terminal/scene.ts";
import { blocksOf } from "../../dashboard/terminal/views/detail.ts";
import { describeCall } from "../../dashboard/text.ts";
import { advance } from "../../state/fold.ts";
import { identify } from "../../system/processes.ts";
import { SpanPairs } from "../../tracing/spans.ts";
import { createStory } from "../support/story.ts";
import { expectCleanLines } from "./odd-text.ts";
import { dashboardOf, story } from "./story.ts";
import { reportOf } from "./story-report.ts";

function leadAlone() {
  const told = story();
  told.agent("1", "lead");
  return told;
}

function startJob(told, job, command) {
  const call = told.call("1", "bash", { command, background: true });
  told.add("job.started", { agent: "1", job, toolCallId: call.span, command });
  call.end(`Started job ${job}`);
}

function plainLines(events) {
  let run: ReturnType<typeof advance> | undefined;
  return events.flatMap((event) => {
    run = advance(run, event);
    return plainLine(run, event) ?? [];
  });
}

const say = (told, text) => told.add("message.delivered", { agent: "1", from: "person", text });

test("a label names its agent in the tree, the detail, the filter and plain lines", () => {
  const told = leadAlone();
  told.agent("1.1", "scout", "Look", { label: "tidy\nweb" });
  told.agent("1.2", "scout", "Look", { label: " " });
  const { row, screen, press, type } = dashboardOf(told);
  expect([row("1.1"), row("1.2")]).toEqual([expect.stringContaining("1.1 tidy web"), expect.stringContaining("scout")]);
  press("down");
  expect(screen()).toContain("1.1 scout (tidy web)");
  press("/");
  type("tidy");
  expect([row("1.1"), row("1.2")].map(Boolean)).toEqual([true, false]);
  expect(plainLines(told.events)).toContain("[1.1 tidy web] started: Look");
});

test("a job is counted in the tree and shows its tail, and its end is in the transcript once", () => {
  const told = leadAlone();
  const { row, screen } = dashboardOf(told);
  startJob(told, "j1", "npm run dev");
  told.wait(7);
  told.liveOutput.jobs = { j1: "old\nolder\ncompiling\rcompiled\nlistening\non 3000\n" };
  expect(row("1")).toContain("1 job");
  expect(screen()).toMatch(/& bash \(as a job\) npm run dev.*& job j1 npm run dev +7s.*│ compiled.*on 3000/s);
  const { seq } = told.add("job.ended", { agent: "1", job: "j1", status: "exited", exitStatus: 3, output: "EADDR" });
  expect(screen().match(/EADDR/g)).toHaveLength(1);
  told.add("message.delivered", { agent: "1", from: "brood", id: seq, text: "EADDR" });
  expect(screen().match(/EADDR/g)).toHaveLength(1);
  expect(screen()).toContain("✗ job j1 failed with exit status 3: npm run dev");
  expect(row("1")).not.toContain("1 job");
  expect(plainLines(told.events).at(-1)).toBe("[1 lead] job j1 failed with exit status 3: npm run dev");
});

test.for([
  ["runs while its keeper lives", identify(process.pid), /& job j1 serve +running/],
  ["is lost with its keeper", { pid: process.pid, since: "another process" }, /job j1 was lost: serve/],
])("a job below a lead that has answered %s", ([, keeper, shown]) => {
  const told = leadAlone();
  startJob(told, "j1", "serve");
  told.add("attempt.ended", { agent: "1", status: "ok", isKept: true });
  told.end("1");
  told.add("run.ended", { status: "succeeded", keeper });
  expect(dashboardOf(told, { supervised: false }).screen()).toMatch(shown);
});

test("a job's end is drawn rightly when the transcript was read before the state had it", async () => {
  const told = leadAlone();
  const feed = new Feed();
  const view = { isSupervised: () => true, read: ({ after = 0 }) => told.events.slice(after), follow: () => [] };
  const catchUp = () => feed.follow(view, new AbortController().signal);
  const draw = (scene = feed.scene()) =>
    blocksOf(scene, initialUi("watch"), scene.run.topLevel[0], 80).flatMap((block) => block.lines());
  await catchUp();
  startJob(told, "j1", "true");
  told.add("job.ended", { agent: "1", job: "j1", status: "exited", exitStatus: 0 });
  draw();
  await catchUp();
  expect(draw().join("\n")).toContain("job j1 exited 0");
});

test("a job whose supervisor died does not show as running", () => {
  const told = leadAlone();
  startJob(told, "j1", "serve");
  const { row, screen } = dashboardOf(told, { supervised: false });
  expect(screen()).toContain("job j1 was lost");
  expect(row("1")).not.toContain("1 job");
});

test("a to-do list is progress in the tree, and in the detail the items around the active one", () => {
  const told = leadAlone();
  const status = (n) => (n < 4 ? "done" : n === 4 ? "active" : "open");
  const items = Array.from({ length: 9 }, (_, n) => ({ text: `Step ${n}`, status: status(n) }));
  told.add("todo.updated", { agent: "1", items });
  const { row, screen, press } = dashboardOf(told, { width: 80, height: 24 });
  expect(row("1")).toContain("4/9 Step 4");
  expect(screen()).toMatch(/4 of 9 done; items 4 to 6.*\[x] Step 3.*\[>] Step 4.*\[ ] Step 5/s);
  press("o");
  expect(screen()).toMatch(/Step 0.*Step 8/s);
});

test("a child that has asked its parent says that it waits for the answer", () => {
  const told = leadAlone();
  told.agent("1.1");
  const { span } = told.call("1.1", "ask", { question: "Which colour?", to: "parent" });
  told.add("message.queued", { agent: "1", from: "child", text: "Which colour?", asker: "1.1", toolCallId: span });
  expect(dashboardOf(told).row("1.1")).toMatch(/waiting +for its parent's answer/);
});

test.for([
  ["jobs", { action: "wait", job: "j1", until: "ready" }, "jobs wait j1 until ready"],
  ["todo", { items: [{ text: "Test", status: "active" }] }, "todo 0/1 Test"],
  ["todo", { items: [null, 7] }, "todo"],
  ["ask", { question: "Why?", to: "parent" }, "ask (its parent) Why?"],
  ["delegate", { label: "logs", agent: "scout", task: "Look" }, "delegate [logs] scout: Look"],
])("a call of %s with %j takes one line", ([tool, args, line]) => {
  expect(describeCall(tool, args)).toBe(line);
});

test("an attached file takes one line, until the detail is expanded", () => {
  const told = leadAlone();
  say(told, 'See @a.txt\n\n<file path="/p/a.txt">\nalpha\nbeta\n</file>\n\n<file path="/p/b.txt">\ngamma\n</file>');
  const { screen, press } = dashboardOf(told);
  expect(screen()).toMatch(/See @a\.txt.*\[attached: a\.txt, 2 lines].*\[attached: b\.txt, 1 line]/s);
  press("o");
  expect(screen()).toContain("gamma");
});

test("no title shows a file that was attached to the task", () => {
  const task = 'See @a.txt\n\n<file path="/p/a.txt">\nalpha\n</file>';
  const told = story({ plan: { kind: "task", task } });
  told.agent("1", "lead", task);
  expect(dashboardOf(told).screen()).not.toContain("<file");
});

test("the transcript shows the present branch with a mark, also after a rewind to one that was left", () => {
  const told = leadAlone();
  const { screen } = dashboardOf(told);
  const shown = () => screen().match(/said-\w+|↶ rewound/g);
  const first = say(told, "said-first");
  const second = say(told, "said-second");
  expect(shown()).toEqual(["said-first", "said-second"]);
  told.add("agent.rewound", { agent: "1", to: first.seq });
  say(told, "said-other");
  expect(shown()).toEqual(["said-first", "↶ rewound", "said-other"]);
  told.add("agent.rewound", { agent: "1", to: second.seq });
  expect(shown()).toEqual(["said-first", "said-second", "↶ rewound"]);
});

test.for([24, 80, 200])("no label, item, command or output breaks a screen of %i columns", (width) => {
  const odd = "日本語\t\x1b[2J\x1b]0;x\x07\r\u202e👩‍💻\n".repeat(20);
  const told = story();
  told.agent("1", "lead", "Go", { label: odd });
  told.add("todo.updated", { agent: "1", items: [{ text: odd, status: "active" }] });
  told.add("agent.configured", { agent: "1", model: odd });
  for (const job of ["j1", "j2", "j3", "j4", "j5"]) startJob(told, job, odd);
  told.add("job.ended", { agent: "1", job: "j1", status: "killed", reason: odd, output: odd });
  told.liveOutput.jobs = { j5: odd };
  const size = { width, height: 120 };
  const { frame, press } = dashboardOf(told, size);
  expectCleanLines(frame().lines, size);
  press("o");
  expectCleanLines(frame().lines, size);
});

function steeredRun() {
  const told = createStory().tell((told) => {
    told.create("1.1", "Look", { label: "<logs>" });
    told.attempt("1.1")();
    told.add("job.started", { agent: "1", job: "j1", toolCallId: "c1", command: "serve" });
    told.add("agent.interrupted", { agent: "1", text: "Stop" });
    told.add("paused");
    told.add("unpaused", { agent: "1" });
    told.add("agent.configured", { agent: "1", model: "local/small", effort: "low" });
    told.reply("1", "Left behind");
  });
  const ended = told.events.at(-1);
  told.wait(86_400_000);
  told.add("job.ended", { agent: "1", job: "j1", status: "stopped", output: "bye" });
  told.add("agent.rewound", { agent: "1", to: 4 });
  return { told, ended };
}

test("plain lines and the report have each step in, and what follows the run's end adds no time", async () => {
  const { told } = steeredRun();
  expect(plainLines(told.events).join("\n")).toMatch(
    /interrupted\nRun r1 is paused.*unpaused.*switched to model local\/small, effort low.*job j1 was stopped.*rewound/s,
  );
  const page = await reportOf(told);
  expect(page).toContain("general (&lt;logs&gt;)");
  expect(page).toMatch(/agent was interrupted.*run was paused.*agent was unpaused.*switched to model local\/small/s);
  expect(page).toMatch(/bye.*class="left"[^\n]*Left behind.*job j1 was stopped: serve.*was rewound/s);
  expect(page).toMatch(/Running time<\/dt><dd>1s/);
});

test("spans have the label, and each step in as an event, and none changes after the run's end", () => {
  const { told, ended } = steeredRun();
  const pairs = new SpanPairs(false);
  const spans = told.events.flatMap((event) => pairs.take(event) ?? []);
  const marksOf = (name) => spans.find((span) => span.name === name).events.map((event) => event.name);
  expect(marksOf("invoke_agent lead")).toEqual(["interrupted", "unpaused", "configured"]);
  expect(marksOf("invoke_workflow brood")).toEqual(["paused"]);
  expect(spans[0]).toMatchObject({
    name: "invoke_agent general [<logs>]",
    attributes: { "brood.agent.label": "<logs>" },
  });
  expect([spans.at(-1).end, ...pairs.interruptAll()]).toEqual([ended.time]);
  expect(JSON.stringify(spans)).not.toContain("Stop");
});
