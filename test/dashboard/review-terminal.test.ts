import { expect } from "vitest";
import { delegate, write } from "../support/calls.ts";
import { call } from "../support/model.ts";
import { needs } from "../support/needs.ts";
import { openTerminal } from "../support/terminal.ts";
import { createWorld } from "../support/world.ts";

const test = needs("tmux");
const PROJECT = { git: true, files: { "tax.js": "old rate\n" } };
const SIZE = { columns: 80, rows: 24 };
const EDIT = [call("read", { path: "tax.js" }), write("tax.js", "new rate\n"), "Done"];

test("in watch, a person reads a finished agent's diff, undoes it and redoes it", async () => {
  const world = await createWorld({ Lead: EDIT }, PROJECT);
  await world.run("Lead");
  const terminal = openTerminal(world, ["watch"], SIZE);
  await terminal.shows("d diff");
  terminal.press("d");
  await terminal.shows(/modified tax\.js +\+1 -1.*-old rate.*\+new rate/s);
  terminal.press("u");
  await terminal.shows("Undo the work of 1 lead?");
  terminal.press("y");
  await terminal.shows(/✓ The undo of 1.*tax\.js/s);
  expect(world.read("tax.js")).toBe("old rate\n");
  terminal.press("Enter");
  await terminal.shows("U redo");
  terminal.type("Uy");
  await terminal.shows(/succeeded.*✓ The redo of 1.*tax\.js/s);
  expect(world.read("tax.js")).toBe("new rate\n");
  terminal.press("q");
  expect(await terminal.exited()).toBe(0);
  expect(terminal.screen()).toMatch(/^The redo of 1.*tax\.js/s);
  expect(terminal.isRestored()).toBe(true);
});

test("in watch, the merge of an isolated child names a conflict, and works once that is gone", async () => {
  const world = await createWorld(
    { Lead: [delegate("Child", { isolation: "worktree" }), "Left"], Child: EDIT },
    PROJECT,
  );
  await world.run("Lead");
  world.write("tax.js", "my rate\n");
  const terminal = openTerminal(world, ["watch"], SIZE);
  await terminal.shows("d diff");
  terminal.press("Down", "d");
  await terminal.shows(/Diff of 1\.1.*\+new rate.*m merge/s);
  terminal.type("my");
  await terminal.shows(/✗ The merge of 1\.1.*tax\.js/s);
  expect(world.read("tax.js")).toBe("my rate\n");
  world.write("tax.js", "old rate\n");
  terminal.press("Enter");
  await terminal.shows("m merge");
  terminal.type("my");
  await terminal.shows(/✓ The merge of 1\.1.*tax\.js/s);
  expect(world.read("tax.js")).toBe("new rate\n");
});

test("a conversation goes on after an undo", async () => {
  const world = await createWorld({ Lead: [...EDIT, "Second answer"] }, PROJECT);
  const terminal = openTerminal(world, [], SIZE);
  await terminal.shows("What should be done?");
  terminal.type("Lead\r");
  await terminal.shows(/Done.*Reply to the lead/s);
  terminal.press("Tab", "d");
  await terminal.shows(/Diff of 1.*\+new rate/s);
  terminal.type("uy");
  await terminal.shows("✓ The undo of 1");
  expect(world.read("tax.js")).toBe("old rate\n");
  terminal.press("Tab");
  terminal.type("Again\r");
  await terminal.shows(/1 lead · .*Second answer.*Reply to the lead/s);
});
