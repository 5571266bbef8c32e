import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, delegate, write } from "../../support/calls.ts";
import { only } from "../../support/journal.ts";
import { createWorld } from "../../support/world.ts";
import { changesIn, edit } from "../workspace/checkpoints/review.ts";
import { runExternal, startExternal } from "./external-run.ts";
import { piWorld } from "./pi-world.ts";

test("Pi's calls have their changes, and a save between them is nobody's", async () => {
  const save = () => {
    world.write("mine", "");
    return write("notes.log");
  };
  const world = await piWorld([bash("touch made"), save, bash("rm made"), "Done"], {
    files: { ".gitignore": "*.log\n" },
  });
  const { events } = await runExternal(world);
  expect(changesIn(events)).toEqual(["1 bash: added made", "1 write: added notes.log", "1 bash: deleted made"]);
});

test("Pi's edit stays on record when another agent edits that file before Pi's call has ended", async () => {
  const holdResult = `import { existsSync } from "node:fs";
    export default (pi) => pi.on("tool_result", async () => {
      while (!existsSync(process.env.TEST_WORLD + "/go")) await new Promise((resolve) => setTimeout(resolve, 20));
    });`;
  const editNext = async () => {
    await expect.poll(() => world.read("board")).toBe("Pi\ntwo\n");
    return edit("board", "two", "lead");
  };
  const letPiGo = () => world.write("../go", "") ?? "Waiting";
  const world = await piWorld(
    {
      Lead: [delegate("Child", { agent: "external", background: true }), editNext, letPiGo, "Done"],
      Child: [edit("board", "one", "Pi"), "Edited"],
    },
    { leads: true, extension: holdResult, settings: { importFrom: [] }, files: { board: "one\ntwo\n" } },
  );
  const { events } = await world.run("Lead");
  expect((await world.brood("diff")).stdout).toContain("-one\n-two\n+Pi\n+lead\n");
  expect(changesIn(events)).toEqual(["1.1 edit: modified board", "null null: modified board"]);
  expect(only(events, "files.changed")[1].candidates).toMatchObject([{ agent: "1.1" }, { agent: "1" }]);
});

function acpWorld(steps) {
  return createWorld([], {
    files: { "script.json": JSON.stringify({ prompts: [[...steps, "Done"]] }), ".gitignore": "heard.jsonl\ngo*\n" },
    settings: {
      runtimes: { other: { protocol: "acp", command: [process.execPath, join(import.meta.dirname, "acp-agent.ts")] } },
      agents: { external: { prompt: "You are the external.", runtime: "other" } },
    },
  });
}

const begin = {
  sessionUpdate: "tool_call",
  toolCallId: "c",
  title: "Run",
  kind: "execute",
  rawInput: { command: "x" },
};
const end = { sessionUpdate: "tool_call_update", toolCallId: "c", status: "completed" };

/** The person saves while the agent thinks, a while before its call. */
async function withEarlySave(steps) {
  const world = await acpWorld([{ until: "go" }, ...steps]);
  const run = startExternal(world);
  await run.event("model.started");
  world.write("mine", "");
  const savedAt = Date.now();
  await expect.poll(() => Date.now() - savedAt).toBeGreaterThan(1200);
  world.write("go", "");
  return (await run.ended()).events;
}

test("an ACP call that writes as it is announced has that change, and not an earlier save", async () => {
  expect(changesIn(await withEarlySave([begin, { writes: "made" }, end]))).toEqual(["1 execute: added made"]);
});

test("for an ACP call that is told of only at its end, an earlier save is in doubt", async () => {
  const events = await withEarlySave([{ writes: "made" }, { ...begin, status: "completed" }]);
  expect(changesIn(events)).toEqual(["1 execute: added made", "null null: added mine"]);
  expect(only(events, "files.changed")[1]).toMatchObject({ maybePerson: true, candidates: [{ agent: "1" }] });
});
