import { execFileSync } from "node:child_process";
import { appendFileSync, mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { Scanner } from "../../../../orchestrator/workspace/checkpoints/scanner.ts";
import { NotApplied } from "../../../../system/errors.ts";
import { AGENTS, layOut, look, pathsThatDiffer, Story, stories } from "./undo-story.ts";

const SEED = Number(process.env.SEED ?? 1);
const USUAL_RUNS = 20;
const RUNS = Number(process.env.RUNS ?? USUAL_RUNS);
const TIME_LIMIT_MS = 60_000 + RUNS * 5000;

const MUST_OCCUR = [
  ...[
    "file moved",
    "folder moved",
    "mode alone",
    "binary",
    "CRLF",
    "ignored file",
    "file to folder",
    "folder to file",
    "file to link",
    "link to file",
    "folder to link",
    "link to link",
    "save after a move",
    "save after an edit",
    "edit after a save",
  ].map((feature) => `undone: ${feature}`),
  ...["diff applied", "back to a moment", "agent refused", "agent undone in a shared file", "doubtful change spared"],
];

const trials = fc.record({ story: stories, agent: fc.constantFrom(...AGENTS), moment: fc.nat(9) });

/** Resolves to whether it was carried out. */
async function tryUndo({ workspace, root }, request) {
  const [before, names] = [look(root), readdirSync(root)];
  try {
    const { files } = await workspace.undo({ ...request, by: "person" });
    expect(files.map(({ path }) => path).sort()).toEqual(pathsThatDiffer(before, look(root)).sort());
    return true;
  } catch (error) {
    if (!(error instanceof NotApplied) || !/^(There is a conflict|Nothing was undone)/.test(error.message)) throw error;
    expect([look(root), readdirSync(root)], "a refusal changes nothing").toEqual([before, names]);
    return false;
  }
}

/** Resolves to the files between the undo and its redo, or to undefined if the undo was refused. */
async function undoAndRedo(story, request) {
  const before = look(story.root);
  if (!(await tryUndo(story, request))) return undefined;
  const undone = look(story.root);
  expect(await tryUndo(story, { ...request, redo: true }), `redo of ${JSON.stringify(request)}`).toBe(true);
  expect(look(story.root), `undo and redo of ${JSON.stringify(request)}`).toEqual(before);
  return undone;
}

async function checkDiff(story) {
  if (story.touched.get("person").size > 0) return;
  const input = Buffer.concat((await story.workspace.diff({})).files.map(({ patch }) => patch));
  const copy = `${story.root}-copy`;
  layOut(copy, story.start);
  execFileSync("git", ["apply", "--allow-empty"], { cwd: copy, env: { PATH: process.env.PATH }, input, stdio: "pipe" });
  // A patch has no more of a mode than whether the file is a program.
  const inPatch = (root) =>
    new Map(
      Array.from(look(root), ([path, entry]) => [path, entry.replace(/^6\d\d/, "file").replace(/^7\d\d/, "program")]),
    );
  expect(inPatch(copy), "the start with the diff").toEqual(inPatch(story.root));
  story.features.add("diff applied");
}

async function checkWholeUndo(story) {
  const { features, withoutAgents } = story;
  const undone = await undoAndRedo(story, {});
  if (!undone) features.add("run refused");
  // Such a save may be to the very thing that an agent did, and then no result is the right one.
  if (features.has("save anywhere")) return;
  // Git does not see every move, such as one onto another file. Then a refusal is right, but no other result.
  if (!undone && features.has("save after a move")) return;
  expect(undone, "undo of the run").toEqual(withoutAgents);
  for (const feature of [...features]) features.add(`undone: ${feature}`);
}

async function checkAgentsUndo(story, agent) {
  const { touched, doubtful, vacated, features, start } = story;
  const before = look(story.root);
  const undone = await undoAndRedo(story, { agent });
  if (!undone) return features.add("agent refused");
  const isInScope = (author) => `${author}.`.startsWith(`${agent}.`);
  const authorsOf = (path) => [...touched.keys()].filter((author) => touched.get(author).has(path));
  const changed = pathsThatDiffer(before, undone);
  expect(
    changed.filter((path) => !authorsOf(path).some(isInScope)),
    "files of others that were changed",
  ).toEqual([]);
  const stayed = pathsThatDiffer(start, undone).filter((path) => authorsOf(path).every(isInScope));
  // An edit follows its file back, so another's may arrive in a file that only this agent has touched.
  const isShared = (path) => authorsOf(path).some(isInScope) && !authorsOf(path).every(isInScope);
  const mayFollow = [...touched.values()].some((paths) => paths.values().some(isShared)) || doubtful.size > 0;
  const isExcused = (path) => doubtful.has(path) || (mayFollow && vacated.has(path) && undone.has(path));
  expect(
    stayed.filter((path) => !isExcused(path)),
    "own files that stayed",
  ).toEqual([]);
  if (changed.some(isShared)) features.add("agent undone in a shared file");
  if (stayed.some((path) => doubtful.has(path))) features.add("doubtful change spared");
}

async function checkUndoAfter(story, moment) {
  const { seq, files } = story.moments[moment % story.moments.length] ?? {};
  if (!files) return undoAndRedo(story, { after: (moment * 3) % story.seq });
  expect(await undoAndRedo(story, { after: seq }), `undo after ${seq}`).toEqual(files);
  story.features.add("back to a moment");
}

async function checkStages(story, agent) {
  if (story.features.has("save anywhere") || story.features.has("save after a move")) return;
  const before = look(story.root);
  if (!(await tryUndo(story, { agent }))) return;
  expect(await tryUndo(story, {}), "undo of the rest").toBe(true);
  expect(look(story.root), "undo of an agent and then of the rest").toEqual(story.withoutAgents);
  expect(await tryUndo(story, { redo: true }), "redo of both").toBe(true);
  expect(look(story.root), "redo of both").toEqual(before);
}

async function inStory(start, work) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "brood-undo-")));
  try {
    await using story = new Story(folder, start);
    return await work(story);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Resolves to what occurred. Each check also meets what the undos and redos before it have left in the record. */
const check = ({ story: { start, steps }, agent, moment = 0 }) =>
  inStory(start, async (story) => {
    await story.play(steps);
    await checkAgentsUndo(story, agent);
    await checkUndoAfter(story, moment);
    await checkDiff(story);
    await checkWholeUndo(story);
    await checkStages(story, agent);
    return story.features;
  });

test(
  "undo leaves the start and the person's saves, redo restores all, and the diff gives the folder",
  async () => {
    const seen = new Set();
    const property = fc.asyncProperty(trials, async (trial) => {
      for (const feature of await check(trial)) seen.add(feature);
    });
    await fc.assert(property, { seed: SEED, numRuns: RUNS, unbiased: true });
    // Another short search may well miss one.
    if (RUNS >= 200 || (SEED === 1 && RUNS >= USUAL_RUNS))
      expect(MUST_OCCUR.filter((each) => !seen.has(each))).toEqual([]);
  },
  TIME_LIMIT_MS,
);

const command = (agent, ...deeds) => ({ kind: "command", agent, deeds });
const write = (at) => ({ kind: "write", at, bytes: "new\n" });
const remove = (at) => ({ kind: "remove", at });
const line = { kind: "line", text: 0 };
const move = (to) => ({ kind: "moveText", text: 0, to });

test.each([
  ["added a file that another has removed", [command("1", write("f")), command("2", remove("f"))]],
  [
    "twice moved a file that another edited in between",
    [command("1", move("f")), command("2", line), command("1", move("g"))],
  ],
  [
    "removed a file, and later another's folder of that name",
    [command("1", remove("d")), command("2", write("d/f")), command("1", remove("d"))],
  ],
  [
    "made a link of the file that another was editing",
    [
      {
        kind: "overlap",
        first: command("1"),
        second: { kind: "edit", agent: "2", deed: write("d") },
        meanwhile: { kind: "link", at: "d", target: "-text" },
        endsFirst: true,
      },
    ],
  ],
])("the same holds for an agent that %s", (_, steps) =>
  check({ story: { start: [["d", "644 old\n"]], steps }, agent: "1" }),
);

test("what a command changes just as another agent begins to edit that file is on record", () =>
  inStory([["f", "644 old\n"]], async (story) => {
    const endCommand = await story.call(command("1"));
    const { scan } = Scanner.prototype;
    using _ = vi.spyOn(Scanner.prototype, "scan").mockImplementationOnce(async function (...args) {
      await scan.apply(this, args);
      appendFileSync(join(story.root, "f"), "appended\n");
    });
    await story.play([{ kind: "edit", agent: "2", deed: write("f") }]);
    await endCommand();
    expect(await undoAndRedo(story, {})).toEqual(story.start);
  }));
