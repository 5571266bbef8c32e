// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the variables under test
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { Runs } from "../../orchestrator/runs/runs.ts";
import { bash, write } from "../support/calls.ts";
import { only } from "../support/journal.ts";
import { createPoolWorld, poolTest, useServers } from "../support/pool.ts";

const servers = useServers();
const TOKEN = "tok-4f9a8b7c6d5e1234";

poolTest("a run keeps the sender's restrictions and gains the machine's, and no login gets to it", async () => {
  const wait = 'until [ -e "$GO" ]; do sleep 0.05; done';
  const calls = [write("vault/key"), write("local.txt"), bash("echo forbidden"), write("machine.txt")];
  const world = await createPoolWorld(
    servers,
    { Try: [...calls, bash(`env; touch open.txt; ${wait}`), "done"] },
    { files: { ".gitignore": "settings.local.json\n" } },
  );
  const guard = { PreToolUse: [{ hooks: [{ command: "grep -q forbidden && exit 2; exit 0" }] }] };
  const local = { permissions: { deny: ["Edit(local.txt)"] }, hooks: guard };
  world.write(".claude/settings.local.json", JSON.stringify(local));
  world.write(".brood/config.yaml", `permissions: { deny: ["write(${world.cwd}/vault/**)"] }\nworktreeSetup: ":"`);
  world.write(join(world.env.HOME, ".claude/CLAUDE.md"), "Mind the gap.");
  const config = join(world.folder, "given.yaml");
  world.write(config, 'permissions: { deny: ["read(given.txt)"] }');
  await world.brood("trust");
  const go = join(world.folder, "go");
  const north = await world.machine("north", {
    settings: { permissions: { deny: ["write(machine.txt)"] } },
    pool: { database: "${POOL_URL}" },
    env: { GO: go, POOL_URL: world.pool.database, PGPASSWORD: "pg-0a1b2c3d4e" },
  });

  const ran = await world.brood("run", `Try ${TOKEN}`, "--pool", "--detach", "--config", config, {
    env: { MY_TOKEN: TOKEN },
  });
  const run = ran.stdout.trim();
  await expect.poll(() => world.model.requests.length, { timeout: 45_000 }).toBeGreaterThan(0);
  const steered = await world.brood("steer", run, "1", `Use ${TOKEN}`, { env: { MY_TOKEN: TOKEN } });
  expect(steered.status, steered.stderr).toBe(0);
  world.write(go, "");
  expect(await world.brood("wait", run)).toMatchObject({ status: 0, stdout: "done\n" });
  const results = world.model.requests.at(-1).messages.filter(({ role }) => role === "tool");
  const [vault, ofLocal, guarded, ofMachine, variables] = results.map(({ text }) => text);
  for (const refused of [vault, ofLocal, ofMachine]) expect(refused).toContain("denies");
  expect(guarded).toContain("hook");
  expect(variables).toContain("MACHINE=north");
  expect(variables).not.toMatch(/POOL_URL|PGPASSWORD|MY_TOKEN/);
  expect(JSON.stringify(world.model.requests[0])).toContain("Mind the gap.");
  expect(only(await world.journal(run), "warning")).toEqual([]);
  expect(JSON.stringify(await world.sql("SELECT * FROM brood.runs"))).not.toContain(TOKEN);
  expect(JSON.stringify(world.model.requests.at(-1))).toMatch(/Try \[key\]<MY_TOKEN>.*Use \[key\]<MY_TOKEN>/);
  expect(existsSync(join(north.home, "store", "trusted"))).toBe(false);

  await north.destroy();
  const runs = new Runs({ cwd: world.cwd, env: world.env, warn: () => {} });
  expect(await runs.findReadable(await runs.read(run), ["given.txt", "open.txt"])).toEqual([false, true]);
  const forked = await world.brood("fork", run, "--at", "5");
  expect(forked).toMatchObject({ status: 2, stderr: expect.stringContaining(config) });
});
