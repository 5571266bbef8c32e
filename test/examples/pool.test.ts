import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findPool } from "../../orchestrator/settings/pool.ts";
import manifest from "../../package.json" with { type: "json" };
import { needs } from "../support/needs.ts";
import { createWorld, ROOT } from "../support/world.ts";

const folder = join(ROOT, "examples/pool");

needs("docker-compose")("the Compose file is well formed, and its machines' settings name its servers", async () => {
  const { cwd, env } = await createWorld();
  const compose = (more) =>
    spawnSync("docker-compose", ["config", "--format", "json"], {
      cwd: folder,
      env: { ...env, ...more },
      encoding: "utf8",
    });
  expect(compose().stderr).toContain("POSTGRES_PASSWORD");
  const { status, stdout, stderr } = compose({ POSTGRES_PASSWORD: "madeup" });
  expect(status, stderr).toBe(0);
  const { services } = JSON.parse(stdout);
  expect(Object.keys(services).sort()).toEqual(["north", "postgres", "south", "temporal"]);
  const hosts = Object.values(services).flatMap(({ ports = [] }) => ports.map((port) => port.host_ip));
  expect(hosts).toEqual(["127.0.0.1", "127.0.0.1"]);

  const flags = { config: join(folder, "config.yaml") };
  expect(await findPool({ cwd, flags, env: { ...env, ...services.north.environment } })).toMatchObject({
    temporal: "temporal:7233",
    database: "postgres://brood:madeup@postgres:5432/brood",
  });
});

test("the Dockerfile installs every package that a machine needs", () => {
  const text = readFileSync(join(folder, "Dockerfile"), "utf8");
  for (const [name, range] of Object.entries(manifest.peerDependencies)) expect(text).toContain(`'${name}@${range}'`);
});
