import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { bash } from "../support/calls.ts";
import { httpError } from "../support/model.ts";
import { needs } from "../support/needs.ts";
import { BROOD, createWorld, ROOT } from "../support/world.ts";

const file = join(ROOT, "examples/ci/brood.yml");
const workflow = parse(readFileSync(file, "utf8"));

needs("actionlint")("actionlint accepts the workflow", () => {
  expect(execFileSync("actionlint", [file], { encoding: "utf8" })).toBe("");
});

/** Runs a job's steps as a new runner would: in a fresh clone, with an empty store. Resolves to its summary. */
async function runJob(world, name) {
  const [cwd, temp, prefix] = ["checkout", "temp", "global"].map((part) => join(world.folder, name, part));
  const values = {
    "runner.temp": temp,
    "vars.BROOD_PACKAGE": join(world.folder, "package"),
    "secrets.ANTHROPIC_API_KEY": "sk-ant-not-a-real-key-1234",
  };
  const filled = (fields = {}) =>
    Object.fromEntries(
      Object.entries(fields).map(([key, text]) => [
        key,
        String(text).replace(/\$\{\{ (\S+) \}\}/g, (_, variable) => values[variable]),
      ]),
    );
  const summary = join(temp, "summary.md");
  const runner = {
    PATH: `${prefix}/bin:${process.env.PATH}`,
    npm_config_prefix: prefix,
    npm_config_offline: "true",
    BROOD_HOME: join(world.folder, name, "store"),
    RUNNER_TEMP: temp,
    GITHUB_RUN_ID: "7",
    GITHUB_STEP_SUMMARY: summary,
  };
  mkdirSync(temp, { recursive: true });
  world.write(summary, "");
  for (const step of workflow.jobs[name].steps) {
    const { name: artifact, path } = filled(step.with);
    const action = step.uses?.split("@")[0];
    if (action === "actions/checkout") world.git("clone", "-q", "--depth=1", `file://${world.cwd}`, cwd);
    if (action === "actions/upload-artifact") cpSync(path, join(world.folder, artifact, basename(path)));
    if (action === "actions/download-artifact") cpSync(join(world.folder, artifact), path, { recursive: true });
    if (!step.run) continue;
    const env = { ...runner, ...filled(workflow.env), ...filled(step.env) };
    const { status, stderr } = await world.spawn(["bash", "-e", "-c", step.run], { cwd, env }).exited;
    expect(status, `${name}: ${step.name ?? step.run}\n${stderr}`).toBe(0);
  }
  return world.read(summary);
}

test("its jobs start a batch, continue it and push a branch, each in a fresh clone", async () => {
  let isDown = true;
  const manifest = JSON.stringify({ scripts: { test: "grep -q export index.js" } });
  const world = await createWorld(
    ({ system, turn }) => {
      if (turn === 0) return bash('echo "export default 1" > index.js');
      return isDown && system.includes("packages/web")
        ? httpError(401, "The key has expired")
        : "It is an ES module now.";
    },
    {
      git: true,
      files: {
        "tasks.csv": readFileSync(join(ROOT, "examples/ci/tasks.csv")),
        ...Object.fromEntries(
          ["api", "web"].flatMap((name) => [
            [`packages/${name}/package.json`, manifest],
            [`packages/${name}/index.js`, "module.exports = 1\n"],
          ]),
        ),
      },
    },
  );
  const [name, provider] = Object.entries(world.model.settings.providers)[0];
  world.configure({
    providers: { [name]: { ...provider, price: { input: 1, output: 1 } } },
    limits: { concurrency: 1 },
  });
  world.write("../package/package.json", JSON.stringify({ name: "brood", version: "0.0.0", bin: { brood: "brood" } }));
  world.write("../package/brood", `#!/bin/sh\nexec ${BROOD.map((word) => `'${word}'`).join(" ")} "$@"\n`);
  chmodSync(join(world.folder, "package/brood"), 0o755);

  await runJob(world, "start");
  isDown = false;
  await runJob(world, "continue");
  const summary = await runJob(world, "land");
  expect(world.model.requests).toHaveLength(5);
  expect(world.git("log", "--reverse", "--format=%an", "--name-only", "main..migration-7").split(/\n+/)).toEqual([
    "github-actions[bot]",
    "packages/api/index.js",
    "github-actions[bot]",
    "packages/web/index.js",
    "",
  ]);
  expect(summary).toMatch(/succeeded.*committed to `migration-7`/s);
});
