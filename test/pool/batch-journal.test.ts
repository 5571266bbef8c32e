import { expect, test } from "vitest";
import { contributionOf, digestOf } from "../../orchestrator/pool/batch/contribution.ts";
import { nextMove } from "../../orchestrator/pool/batch/next-move.ts";
import { translate } from "../../orchestrator/pool/batch/translate.ts";
import { Event } from "../../protocol/events.ts";
import { advance, fold } from "../../state/fold.ts";

const TASKS = 12;
const START = { type: "run.started", span: "0".repeat(16), traceId: "t", pid: 1, project: "/p", cwd: "/p", root: "/p" };
const stamp = (draft, seq) => ({ seq, time: "2027-01-01T00:00:00.000Z", run: "batch", ...draft });
const startOf = (plan) => ({ ...START, plan: { kind: "batch", file: "f", ...plan }, flags: {}, budget: {} });

function randomOf(seed) {
  let state = seed;
  return (below) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

/** What a slice in this state might record next. Most of it makes a letter, or takes one. */
function draftsFor(state, random) {
  const live = [...state.agents.values()].filter(({ ended }) => !ended);
  const { id: agent, inbox = [], children = [] } = live[random(live.length)] ?? {};
  if (!agent) return [];
  const letter = inbox[random(inbox.length)]?.id;
  const usage = { input: random(100), cachedInput: 0, cacheWrite: 0, output: random(10), cost: 0.5 };
  const status = ["succeeded", "failed"][random(2)];
  const choices = [
    [{ type: "message.queued", agent, from: "person", text: `Hear ${state.seq}` }],
    [{ type: "agent.interrupted", agent, text: `Now ${state.seq}` }],
    [{ type: "message.delivered", agent, from: "person", text: "", id: letter }],
    [{ type: "hooks.ended", agent, moment: "prompt", letter, blocked: "no" }],
    [{ type: "tool.ended", agent, span: "s", status: "ok", toolCallId: "c", takes: letter ? [letter] : [] }],
    [{ type: "model.ended", agent, span: "s", status: "ok", model: "a/b", usage }],
    [{ type: "agent.created", agent: `${agent}.${children.length + 1}`, parent: agent, parentToolCallId: null }],
    [{ type: "agent.ended", agent, status }],
    [{ type: "process.started", agent, pid: 7, since: "" }],
    [{ type: "run.ended", status: "suspended", cause: "crash" }, startOf({})],
  ];
  return choices[random(choices.length)];
}

test.for(Array.from({ length: 40 }, (_, seed) => seed))("seed %i: a batch folds to what its slices fold to", (seed) => {
  const random = randomOf(seed);
  const jobs = Array.from({ length: TASKS }, (_, index) => ({ task: `Task ${index + 1}` }));
  const journal = [stamp(startOf({ jobs }), 1)];
  const slices = [1, 2, 3].map((number) => ({ number, unsent: [], places: new Map(), undone: [] }));
  const totals = { tokens: 0, cost: 0 };
  const record = (slice, draft) => {
    const event = stamp(draft, (slice.state?.seq ?? 0) + 1);
    slice.state = advance(slice.state, event);
    slice.unsent.push(event);
  };
  const append = ({ number, unsent, places }) => {
    const [before, events] = [journal.length, unsent.splice(0)];
    const added = contributionOf(events, []);
    [totals.tokens, totals.cost] = [totals.tokens + added.tokens, totals.cost + added.cost];
    for (const [index, event] of events.entries()) {
      if (added.places[index] === null) continue;
      places.set(event.seq, before + added.places[index]);
      journal.push(translate(event, number, (seq) => places.get(seq)));
    }
  };
  for (const slice of slices) record(slice, startOf({ jobs: [], numbers: [] }));
  for (let [step, dealt] = [0, 0]; step < 400 || dealt < TASKS; step++) {
    const slice = slices[random(slices.length)];
    if (dealt < TASKS && random(10) === 0) {
      record(slice, { type: "tasks.dealt", jobs: [jobs[dealt]], numbers: [++dealt] });
      record(slice, { type: "agent.created", agent: String(dealt), parent: null, parentToolCallId: null });
    } else for (const draft of draftsFor(slice.state, random)) record(slice, draft);
    if (random(8) === 0) append(slice);
  }
  slices.forEach(append);

  const batch = fold(journal);
  expect(journal.map(({ seq }) => seq)).toEqual(journal.map((_, index) => index + 1));
  expect(batch.topLevel.map(({ id }) => Number(id))).toEqual(jobs.map((_, index) => index + 1));
  expect(batch).toMatchObject({ spent: totals, processes: [], started: { seq: 1 } });
  expect(batch.ended).toBeUndefined();
  expect(batch.ends.all).toBe(slices.reduce((sum, { state }) => sum + state.ends.all, 0));
  const essenceOf = ({ inbox, usage, ended }) => [
    inbox.map((each) => each.text ?? each.ended.agent),
    usage,
    ended?.status,
  ];
  for (const { state } of slices)
    for (const agent of state.agents.values()) expect(essenceOf(batch.agents.get(agent.id))).toEqual(essenceOf(agent));
});

test("every number in an event is translated, or is known to be no seq", () => {
  const quantities = /^(pid|since|exitStatus|keep|clip|clipInstructions|slice|contextWindow)$|(Ms|Tokens)$/;
  const isNumber = ({ type, items }) => type === "number" || type === "integer" || (items && isNumber(items));
  const schemas = Event.anyOf.flatMap((group) => group.anyOf).map(({ properties }) => properties);
  const untranslated = schemas.flatMap(({ type, ...fields }) => {
    const names = Object.keys(fields).filter((name) => isNumber(fields[name]) && !quantities.test(name));
    const event = Object.fromEntries(names.map((name) => [name, fields[name].items ? [1] : 1]));
    if (contributionOf([{ ...event, type: type.const, agent: "1", message: "" }], []).places[0] === null) return [];
    const translated = translate({ ...event, type: type.const }, 1, () => 9);
    return names.filter((name) => String(translated[name]) === "1").map((name) => `${type.const} ${name}`);
  });
  expect(untranslated).toEqual([]);
});

test("a warning that another slice has given is not given again, unless it is about an agent", () => {
  const events = [{ message: "Old" }, { message: "New" }, { message: "Old", agent: "3" }];
  const added = contributionOf(
    events.map((event) => ({ type: "warning", ...event })),
    [digestOf("Old")],
  );
  expect(added).toMatchObject({ places: [null, 1, 2], warned: [digestOf("New")] });
});

const [working, dead, empty, idle] = [
  { key: "working", isDue: true, isHeld: true, isEmpty: false },
  { key: "dead", isDue: true, isHeld: false, isEmpty: false },
  { key: "empty", isDue: true, isHeld: false, isEmpty: true },
  { key: "idle", isDue: false, isHeld: false, isEmpty: false },
];

test.for([
  ["has a slice for each slot", { undealt: 9000 }, { kind: "start", keys: [], added: 3 }],
  ["has no slice that would find no task", { undealt: 5, slices: [empty] }, { kind: "start", keys: [], added: 1 }],
  ["has one slice where no machine has reported", { slots: 0 }, { kind: "start", keys: [], added: 1 }],
  ["waits when the slots are taken", { slices: [working, dead, empty] }, { kind: "wait" }],
  ["resumes before it adds", { slices: [working, idle] }, { kind: "start", keys: ["idle"], added: 1 }],
  ["drops an empty slice at its end", { undealt: 0, slices: [dead, empty] }, { kind: "park", keys: ["empty"] }],
  ["waits for the tasks of a dead machine", { undealt: 0, slices: [dead] }, { kind: "wait" }],
  ["ends when all is done", { undealt: 0 }, { kind: "close" }],
  ["that stops takes back what waits", { isStopping: true, slices: [working, dead] }, { kind: "park", keys: ["dead"] }],
  ["that stops waits for what works", { isStopping: true, slices: [working, idle] }, { kind: "wait" }],
  ["that has stopped ends", { isStopping: true, slices: [idle] }, { kind: "close" }],
])("a batch %s", ([, given, move]) => {
  expect(nextMove({ isStopping: false, undealt: 100, concurrency: 4, slots: 3, slices: [], ...given })).toEqual(move);
});
