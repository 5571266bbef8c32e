// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are shell lines
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, userTexts, write } from "../support/calls.ts";
import { needs } from "../support/needs.ts";
import { openTerminal } from "../support/terminal.ts";
import { createWorld } from "../support/world.ts";

const GO = ".claude/commands/go.md";

test("a trusted command runs its shell lines, and its front matter holds for the run", async () => {
  const hooks = "hooks:\n  PostToolUse:\n    - hooks:\n        - command: touch hooked";
  const head = `model: scripted/small\ndisallowed-tools: Write\n${hooks}`;
  const body = "Go !`echo $STAGE-${OPENAI_API_KEY:-keyless} $1; setsid sleep 60 >/dev/null 2>&1 &` with @./gone.md";
  const world = await createWorld(
    { Go: [write("made"), bash("true"), "Done"] },
    {
      files: { [GO]: `---\n${head}\n---\n${body}`, ".claude/settings.json": '{"env": {"STAGE": "test"}}' },
      env: { OPENAI_API_KEY: "sk-0123456789abcdef0123" },
    },
  );
  expect(await world.brood("run", "/go")).toMatchObject({ status: 2, stderr: expect.stringContaining("brood trust") });
  await world.brood("trust");
  const { status, events } = await world.run("/go a;b");
  expect(status).toBe(0);
  expect(world.model.requests[0]).toMatchObject({ task: expect.stringContaining("Go test-keyless a;b with") });
  expect(world.model.requests[0].body.model).toBe("small");
  expect([world.exists("made"), world.exists("hooked")]).toEqual([false, true]);
  expect(events).toContainEqual(
    expect.objectContaining({ type: "warning", message: expect.stringContaining("gone.md") }),
  );
});

needs(
  "bwrap",
  "socat",
  "rg",
)("the sandbox holds a shell line", async () => {
  const world = await createWorld({});
  world.write(join(world.home, GO), "!`touch inside` !`touch ~/outside`");
  const { status, stderr } = await world.brood("run", "--sandbox", "/go");
  expect([status, stderr]).toEqual([2, expect.stringContaining("`touch ~/outside` failed")]);
  expect([world.exists("inside"), world.exists(join(world.home, "outside"))]).toEqual([true, false]);
});

needs("tmux")("in a conversation, front matter holds until the next message, and leaving stops a line", async () => {
  const world = await createWorld({ Look: [write("first"), "Looked", write("second"), "Fixed"] });
  world.write(join(world.home, GO), "---\nmodel: scripted/small\ndisallowed-tools: Write\n---\nLook");
  world.write(join(world.home, ".claude/commands/slow.md"), "!`touch begun; sleep 600`");
  const terminal = openTerminal(world, []);
  await terminal.shows("What should be done?");
  terminal.type("/go\r");
  await terminal.shows(/Looked.*Reply to the lead/s);
  terminal.type("Fix it\r");
  await terminal.shows(/Fixed.*Reply to the lead/s);
  const { requests } = world.model;
  expect(requests.map(({ body }) => body.model)).toEqual(["small", "small", "model", "model"]);
  expect(userTexts(requests.at(-1)).at(-1)).toContain("Fix it");
  expect([world.exists("first"), world.exists("second")]).toEqual([false, true]);

  terminal.type("/slow\r");
  await expect.poll(() => world.exists("begun")).toBe(true);
  terminal.press("C-d");
  expect(await terminal.exited()).toBe(0);
  expect(JSON.stringify(world.leftovers())).not.toContain("sleep");
});
