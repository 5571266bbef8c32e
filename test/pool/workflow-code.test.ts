import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { createPoolWorld, poolTest, useServers } from "../support/pool.ts";

const servers = useServers();

poolTest("a resume runs a workflow as it is now, with its imports, and sends nothing that git ignores", async () => {
  const files = {
    ".gitignore": "private.mjs\n",
    "flows/flow.mjs": 'import { check } from "./check.mjs"; export default async () => check();',
    "flows/check.mjs": 'export function check() { throw new Error("first bug"); }',
  };
  const world = await createPoolWorld(servers, {}, { files, lease: "10s" });
  await world.machine("north");
  const run = await world.send("run", "--workflow", "flows/flow.mjs", "Go");
  expect((await world.brood("wait", run)).stderr).toContain("first bug");

  world.write("flows/check.mjs", 'import { text } from "../new.mjs"; export const check = () => text;');
  world.write("new.mjs", 'export const text = "mended"; export const later = () => import("./private.mjs");');
  world.write("flows/flow.mjs", `${files["flows/flow.mjs"]} const never = () => require("./helper");`);
  world.write("flows/helper.js", "module.exports = 1;");
  world.write("private.mjs", "export default 1;");
  const elsewhere = join(world.folder, "elsewhere");
  mkdirSync(elsewhere);
  expect((await world.brood("resume", run, { cwd: elsewhere })).stderr).toMatch(/as it was last sent.*first bug/s);
  expect(await world.brood("resume", run)).toMatchObject({ status: 0, stdout: "mended\n" });
  const [{ sent }] = await world.sql("SELECT sent FROM brood.runs");
  expect(Object.keys(JSON.parse(sent).workflowCode)).toEqual([
    "flows/flow.mjs",
    "flows/check.mjs",
    "flows/helper.js",
    "new.mjs",
  ]);
});

poolTest("a read-only workflow's code starts in the project, and what it writes beside its file is named", async () => {
  const flow = `import { readFileSync, writeFileSync } from "node:fs";
    export default async () => {
      writeFileSync(import.meta.dirname + "/report.md", "report");
      return readFileSync("a.txt", "utf8");
    };`;
  const world = await createPoolWorld(servers, {}, { files: { "a.txt": "start", "flow.mjs": flow }, lease: "10s" });
  world.write("uncommitted", "x");
  await world.machine("north");
  const { stdout, stderr } = await world.brood("run", "--pool", "--read-only", "--workflow", "flow.mjs", "Go");
  expect(stdout, stderr).toBe("start\n");
  expect(stderr).toMatch(/stay behind on the machine.*: report\.md\n/);
});
