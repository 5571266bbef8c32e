import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { listen } from "../../library/scripted-model/server.ts";
import { bash } from "../support/calls.ts";
import { only, parseLines } from "../support/journal.ts";
import { supervisorOf } from "../support/keep-alive.ts";
import { needs } from "../support/needs.ts";
import { createMachine } from "./machine.ts";
import { stepsOf } from "./page.ts";
import { follow } from "./reader.ts";

const CHECKS = { api: "export", web: "export", jobs: "'export function run'" };
const FILES = {
  // No check passes unless the night's worktreeSetup has run.
  "package.json": JSON.stringify({ scripts: { postinstall: "touch installed", test: "test -e installed" } }),
  ".gitignore": "installed\n",
  "package-lock.json": JSON.stringify({ lockfileVersion: 3, packages: { "": {} } }),
  ...Object.fromEntries(
    Object.entries(CHECKS).flatMap(([name, words]) => [
      [
        `packages/${name}/package.json`,
        JSON.stringify({ scripts: { test: `test -e ../../installed && grep -q ${words} index.js` } }),
      ],
      [`packages/${name}/index.js`, "exports.run = () => {};\n"],
    ]),
  ),
};

needs("tmux")("a batch outlives a crash in the night, is corrected, and is pushed as a branch", async () => {
  const notices = [];
  const webhook = await listen(async ({ body, response }) => void response.end(String(notices.push(body))));
  onTestFinished(webhook.close);
  const [asked, morning] = [Promise.withResolvers(), Promise.withResolvers()];
  const machine = await createMachine(
    async ({ system, task, turn }) => {
      if (system.includes("packages/web") && turn === 1) {
        asked.resolve();
        await morning.promise;
      }
      const text = task.includes("named export") ? "export function run() {}" : "export default () => {};";
      return turn === 0 ? bash(`echo '${text}' > index.js`) : "It is an ES module now.";
    },
    { files: FILES, env: { BROOD_WEBHOOK: webhook.url } },
  );
  const origin = join(machine.folder, "origin.git");
  machine.git("init", "--quiet", "--bare", origin);
  machine.git("remote", "add", "origin", origin);
  const statuses = () => parseLines(machine.read("results.jsonl")).map(({ status }) => status);

  await follow(stepsOf("docs/recipes/overnight-migration.md"), machine, async ({ run, open, save, skip }) => {
    save("tasks.csv");
    save("night.yaml");
    await run("head");
    await run("brood batch trial.csv");
    expect(await run("brood diff")).toContain("+export default");

    await run("brood batch tasks.csv");
    const terminal = open("brood watch");
    await terminal.shows("kept alive");
    terminal.press("q");
    expect(await terminal.exited()).toBe(0);
    await asked.promise;
    process.kill(await supervisorOf(machine), "SIGKILL");
    morning.resolve();

    await run("brood wait", { status: 1 });
    expect(only(await machine.journal(), "run.started")).toHaveLength(2);
    await expect.poll(() => notices).toContainEqual(expect.objectContaining({ event: "ended", status: "failed" }));
    expect(JSON.parse(await run("grep"))).toMatchObject({ id: "jobs", agent: "3", cause: "verify" });
    expect(await run("brood show")).toContain("export default");
    const paidFor = machine.model.requests.length;
    await run("brood resume");
    expect(machine.model.requests).toHaveLength(paidFor + 2);
    expect(statuses()).toEqual(["succeeded", "succeeded", "succeeded"]);

    await run("brood merge");
    await run("git log");
    await run("git push");
    await run("brood report");
    skip("gh pr create", "It needs GitHub");
    await run("brood prune");
  });
  expect(machine.git("-C", origin, "show", "esm:packages/jobs/index.js")).toBe("export function run() {}\n");
  expect(machine.read("summary.md")).toMatch(/api.*web.*jobs.*committed to `esm`/s);
  expect([machine.git("diff"), machine.git("branch")]).toEqual(["", "  esm\n* main\n"]);
});
