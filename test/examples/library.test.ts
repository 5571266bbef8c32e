import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { install } from "../library/install.ts";
import { call } from "../support/model.ts";
import { createWorld, ROOT } from "../support/world.ts";

async function withExample(script) {
  const world = await createWorld(script, { files: { "package.json": '{ "type": "module" }' } });
  cpSync(join(ROOT, "examples/library"), world.cwd, { recursive: true });
  install(world);
  return world;
}

test("the short program prints its calls and the answer", async () => {
  const world = await withExample([call("ls"), "It tidies folders."]);
  const exit = await world.spawn([process.execPath, "main.ts"]).exited;
  expect(exit).toMatchObject({ status: 0, stdout: "It tidies folders.\n" });
  expect(exit.stderr).toContain("agent 1 calls ls\n");
  expect(world.model.requests[0].tools).not.toContain("bash");
});

test("the manual opens with that program", () => {
  const [manual, program] = ["docs/library.md", "examples/library/main.ts"].map((path) =>
    readFileSync(join(ROOT, path), "utf8"),
  );
  expect(manual.match(/```ts\n(.*?)```/s)[1]).toBe(program);
});

test("the longer program passes its own test", async () => {
  const world = await withExample();
  const { status, stdout } = await world.spawn([process.execPath, "--test", "tidy.test.ts"]).exited;
  expect(stdout).toMatch(/pass 1/);
  expect(status).toBe(0);
});
