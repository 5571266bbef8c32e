import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../support/model.ts";
import { createWorld, ROOT } from "../support/world.ts";

const configOf = (example) => ["--config", join(ROOT, "examples", example, "config.yaml")];

test("the extension lists TODOs, guards the lock file and hides tokens", async () => {
  const world = await createWorld(
    [[call("todos", { path: "a.js" }), call("write", { path: "package-lock.json", content: "{}" })], "done"],
    { files: { "a.js": `run();\n// TODO: revoke ghp_${"x".repeat(36)}\n` } },
  );
  await world.run("Go", ...configOf("extension"));
  expect(world.model.requests[1].results).toEqual([
    "2: // TODO: revoke [token]",
    expect.stringContaining("Run npm install."),
  ]);
  expect(world.exists("package-lock.json")).toBe(false);
});

test("the router gives a child the cheap model until one of its calls fails", async () => {
  const world = await createWorld(
    {
      Go: [call("delegate", { task: "Look" }), "done"],
      Look: [call("ls", {}), call("read", { path: "missing" }), "nothing there"],
    },
    { settings: { modelAliases: { cheap: "scripted/small" } } },
  );
  await world.run("Go", ...configOf("model-router"));
  expect(world.model.requests.map(({ task, model }) => `${task} ${model}`)).toEqual([
    "Go model",
    "Look small",
    "Look small",
    "Look model",
    "Go model",
  ]);
});

test("the built-in skill is offered, ships in the package, and its example works", async () => {
  const skill = join(ROOT, "skills/brood-extension/SKILL.md");
  const [, example] = readFileSync(skill, "utf8").match(/```ts\n(.*?)```/s);
  const world = await createWorld([call("count_words", { path: "a.txt" }), "done"], {
    files: { "words.ts": example, "a.txt": "one two three", "config.yaml": "extensions: [./words.ts]" },
  });
  await world.run("Go", "--config", "config.yaml");
  expect(world.model.requests[0].system).toContain(skill);
  expect(world.model.requests[1].results).toEqual(["3"]);
  expect(JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8")).files).toContain("skills");
});
