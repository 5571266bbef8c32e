import { expect } from "vitest";
import { call } from "../support/model.ts";
import { needs } from "../support/needs.ts";
import { openTerminal } from "../support/terminal.ts";
import { BROOD, createWorld } from "../support/world.ts";

const test = needs("tmux");
const hold = call("bash", { command: "echo output-$((6*7)); until [ -e go ]; do sleep 0.05; done" });
const lastWords = ({ body }) => body.messages.at(-1).content;

test("a person finds a child's live output, steers it, and gets the terminal back with the answer", async () => {
  const world = await createWorld({
    Lead: [call("delegate", { task: "Child" }), ({ results }) => `Child said: ${results[0]}`],
    Child: [hold, (request) => `heard ${lastWords(request)}`],
  });
  const terminal = openTerminal(world, ["run", "Lead"], { columns: 80, rows: 24 });
  await terminal.shows(/1\.1 general +▸ tool +bash echo/);
  terminal.press("Down");
  await terminal.shows("output-42");
  terminal.type("s左へ\r");
  await terminal.shows("Sent to 1.1");
  world.write("go", "");
  expect(await terminal.exited()).toBe(0);
  expect(terminal.screen()).toMatch(/Child said:.*heard.*左へ/s);
  expect(terminal.isRestored()).toBe(true);
});

test("with the task from a pipe and the answer into one, a question is answered from the keyboard", async () => {
  const world = await createWorld({ Lead: [call("ask", { question: "Which port?" }), ({ results }) => results[0]] });
  const program = ["sh", "-c", 'echo Lead | "$@" | cat > answer', "sh", ...BROOD];
  const terminal = openTerminal(world, ["run"], { program });
  await terminal.shows(/1 lead asks.*Which port\?/s);
  terminal.type("a8443\r");
  await terminal.exited();
  expect(world.read("answer")).toContain("8443");
  expect(terminal.isRestored()).toBe(true);
});

test("the screen is whole after each resize and without colour, and Ctrl-C suspends the run", async () => {
  const world = await createWorld({ Lead: [["日本語".repeat(60), hold]] });
  const terminal = openTerminal(world, ["run", "Lead"], { env: { NO_COLOR: "1" } });
  await terminal.shows("output-42");
  for (const [columns, rows] of [
    [200, 60],
    [50, 12],
    [80, 24],
  ]) {
    terminal.resize(columns, rows);
    await terminal.shows(
      new RegExp(`^ brood .*\\n.*\\n(?=.{${columns}}\\n)([╭│╰].*[╮│╯]\\n){${rows - 3}}.*q quit *\\n$`),
    );
  }
  expect(terminal.screen({ colours: true })).not.toMatch(/[[;]3[0-8][;m]/);
  terminal.press("C-c");
  expect(await terminal.exited()).toBe(130);
  expect(terminal.isRestored()).toBe(true);
});

test("closing the terminal suspends the run and leaves no process", async () => {
  const world = await createWorld({ Lead: [hold] });
  const terminal = openTerminal(world, ["run", "Lead"]);
  await terminal.shows("output-42");
  terminal.close();
  await expect.poll(world.leftovers).toEqual([]);
  expect((await world.journal()).at(-1)).toMatchObject({ type: "run.ended", status: "suspended", cause: "signal" });
});

test("a terminal that has stopped reading does not hold up the run, and gets the answer when it reads again", async () => {
  const world = await createWorld({
    Lead: [hold, call("bash", { command: "seq 500; sleep 0.5" }), call("ls"), "The answer"],
  });
  const terminal = openTerminal(world, ["run", "Lead"], { columns: 200, rows: 60 });
  await terminal.shows("output-42");
  terminal.flow("off");
  world.write("go", "");
  await expect.poll(async () => (await world.journal()).at(-1)).toMatchObject({ type: "run.ended" });
  expect(terminal.screen()).not.toContain("The answer");
  terminal.flow("on");
  expect(await terminal.exited()).toBe(0);
  expect(terminal.screen()).toMatch(/^The answer\nChanged 1 file.*\nRun \S+ succeeded/s);
  expect(terminal.isRestored()).toBe(true);
});

test("watch shows a refused command, sees a resume from elsewhere, and leaves the run alone", async () => {
  const world = await createWorld({ Lead: ["First answer", hold, "Second answer"] });
  await world.run("Lead");
  const terminal = openTerminal(world, ["watch"]);
  await terminal.shows(/succeeded.*First answer/s);
  const resumed = world.start("resume", "--message", "More");
  await terminal.shows(/running.*output-42/s);
  terminal.type("mnowhere/none\r");
  await terminal.shows(/did not work.*nowhere.*❯ nowhere\/none/s);
  terminal.press("C-c", "q");
  expect(await terminal.exited()).toBe(0);
  expect(terminal.isRestored()).toBe(true);
  world.write("go", "");
  expect((await resumed.exited).stdout).toBe("Second answer\n");
});

test("brood alone is one conversation: it starts, steers and continues the lead", async () => {
  const world = await createWorld({
    Hello: [
      hold,
      (request) => `steered by ${lastWords(request)}`,
      (request) => `then ${JSON.stringify(lastWords(request))}`,
    ],
  });
  const terminal = openTerminal(world, []);
  await terminal.shows("What should be done?");
  terminal.type("Hello\r");
  await terminal.shows("output-42");
  terminal.type("hurry\r");
  await terminal.shows("not delivered yet");
  world.write("go", "");
  await terminal.shows(/steered by.*hurry.*Reply to the lead/s);
  terminal.type("\x1b[200~one\r二\x1b[201~");
  await terminal.shows(/❯ one +│\n│ {3}二/);
  terminal.press("Enter");
  await terminal.shows(/then "one\\n二".*Reply to the lead/s);
  terminal.press("C-d");
  expect(await terminal.exited()).toBe(0);
  expect(terminal.screen()).toMatch(/then "one\\n二"\s+Changed 1 file.*\nRun \S+ succeeded/s);
  expect(JSON.parse((await world.brood("ls", "--json")).stdout)).toHaveLength(1);
});

test("in a conversation, a message that cannot start a run stays in the prompt with the reason", async () => {
  const world = await createWorld({});
  const terminal = openTerminal(world, ["--model", "nowhere/none"]);
  await terminal.shows("What should be done?");
  terminal.type("Hello\r");
  await terminal.shows(/nowhere.*❯ Hello/s);
  terminal.press("C-c", "C-c");
  expect(await terminal.exited()).toBe(0);
});
