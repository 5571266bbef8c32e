import { expect, test } from "vitest";
import { expectWhole } from "../support/journal.ts";
import { call } from "../support/model.ts";
import { needs } from "../support/needs.ts";
import { openTerminal } from "../support/terminal.ts";
import { BROOD, createWorld } from "../support/world.ts";

const working = (before = "") => ({ Work: [call("bash", { command: `${before} touch held; sleep 600` }), "done"] });
const isHeld = (world) => expect.poll(() => world.exists("held")).toBe(true);

test.for([
  ["SIGINT", 130],
  ["SIGTERM", 143],
  ["SIGHUP", 129],
])("%s suspends the run with exit status %i, from `wait` too", async ([signal, code]) => {
  const world = await createWorld(working());
  const run = world.start("run", "Work");
  await isHeld(world);
  run.kill(signal);
  const { status, stdout, stderr } = await run.exited;
  expect([status, stdout, world.leftovers()]).toEqual([code, "", []]);
  expect(stderr).toMatch(new RegExp(`${signal}.*brood resume \\S+\n$`));
  expectWhole(await world.journal());
  expect((await world.brood("wait")).status).toBe(code);
});

test("a signal during start-up suspends the run as soon as there is one", async () => {
  const extension = `import { existsSync, writeFileSync } from "node:fs";
    writeFileSync("held", "");
    while (!existsSync("go")) await new Promise((resolve) => setTimeout(resolve, 10));
    export default () => {};`;
  const world = await createWorld(working(), {
    files: { "slow.mjs": extension, "more.yaml": "extensions: [slow.mjs]" },
  });
  const run = world.start("run", "Work", "--config", "more.yaml");
  await isHeld(world);
  run.kill("SIGTERM");
  world.write("go", "");
  expect((await run.exited).status).toBe(143);
  expect((await world.journal()).at(-1)).toMatchObject({ status: "suspended", cause: "signal" });
});

needs("tmux")("a second Ctrl-C gives the terminal back, and that run resumes", async () => {
  const world = await createWorld(working("trap '' TERM;"));
  const terminal = openTerminal(world, ["run", "Work"]);
  await terminal.shows("trap");
  await isHeld(world);
  terminal.press("C-c", "C-c");
  await terminal.shows("stopped at once");
  expect([await terminal.exited(), terminal.isRestored()]).toEqual([130, true]);
  expect((await world.brood("resume")).stdout).toBe("done\n");
});

needs("tmux")("a closed terminal suspends the run", async () => {
  const world = await createWorld(working());
  const terminal = openTerminal(world, ["run", "Work"]);
  await terminal.shows("sleep 600");
  terminal.close();
  await expect.poll(world.leftovers).toEqual([]);
  expect((await world.journal()).at(-1)).toMatchObject({ status: "suspended", cause: "signal" });
});

needs("tmux")("on a terminal the answer follows the dashboard, with its control codes shown", async () => {
  const world = await createWorld({ Work: ["before\x1b[2Jafter"] });
  const terminal = openTerminal(world, ["run", "Work"]);
  expect([await terminal.exited(), terminal.isRestored()]).toEqual([0, true]);
  expect(terminal.screen()).toMatch(/^before␛\[2Jafter\nRun \S+ succeeded/m);
});

needs("tmux")("a shell's background job prints plain lines, and is not stopped for taking the terminal", async () => {
  const world = await createWorld({ Work: ["done"] });
  const program = ["bash", "-c", 'set -m; "$@" & wait $!', "bash", ...BROOD];
  const terminal = openTerminal(world, ["run", "Work"], { program });
  expect(await terminal.exited()).toBe(0);
  expect(terminal.screen()).toContain("[1 lead] succeeded");
});
