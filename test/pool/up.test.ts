import { once } from "node:events";
import { chmodSync, existsSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { signal } from "../../system/processes.ts";
import { poolTest } from "../support/pool.ts";
import { query } from "../support/pool-servers.ts";
import { createWorld } from "../support/world.ts";

async function up(world) {
  const program = world.start("pool", "up");
  await program.printed(/Next, in another terminal/);
  await program.printed(/database: .*\n/);
  // Root may be unable to read the environment of another user's process, so PostgreSQL is known by its own file.
  const postgres = Number.parseInt(readFileSync(join(world.store, "servers/postgres/data/postmaster.pid"), "utf8"), 10);
  const isLeft = () => existsSync(`/proc/${postgres}/cwd`) || world.leftovers().length > 0;
  return { program, pool: parse(program.output.stdout).pool, postgres, isLeft };
}

poolTest(
  "its settings work, and are the same after any kind of end, which leaves no server",
  async () => {
    const world = await createWorld({ Count: ["done"] }, { git: true });
    // As root's home is.
    chmodSync(world.folder, 0o700);
    const first = await up(world);
    expect(first.program.output.stderr).toContain("has no login");
    expect(statSync(join(world.store, "servers/servers.json")).mode & 0o777).toBe(0o600);
    await expect(query(first.pool.database.replace(/:\w+@/, ":wrong@"), "SELECT")).rejects.toThrow(/password/);
    expect(await world.brood("pool", "up")).toMatchObject({
      status: 2,
      stdout: "",
      stderr: expect.stringContaining("is running"),
    });
    world.configure({ pool: first.pool });
    const run = (await world.brood("run", "Count", "--pool", "--detach")).stdout.trim();
    first.program.kill("SIGINT");
    expect((await first.program.exited).status).toBe(0);
    expect(first.isLeft()).toBe(false);

    const second = await up(world);
    expect(second.pool).toEqual(first.pool);
    const machine = world.start("pool", "work");
    expect((await world.brood("wait", run)).stdout).toBe("done\n");
    machine.kill("SIGTERM");
    await machine.exited;
    second.program.kill("SIGKILL");
    await expect.poll(second.isLeft, { timeout: 20_000 }).toBe(false);

    const third = await up(world);
    signal(third.postgres, "SIGKILL");
    expect(await third.program.exited).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("PostgreSQL was killed by SIGKILL"),
    });
    expect(third.isLeft()).toBe(false);

    const { port } = new URL(first.pool.database);
    const other = createServer().listen(Number(port), "127.0.0.1");
    await once(other, "listening");
    const refused = await world.brood("pool", "up");
    other.close();
    expect(refused).toMatchObject({ status: 2, stdout: "", stderr: expect.stringContaining(`Port ${port}`) });
  },
  180_000,
);

test("a missing program is named with its install command", async () => {
  const world = await createWorld();
  mkdirSync(join(world.folder, "bin"));
  const { status, stderr } = await world.brood("pool", "up", { env: { PATH: join(world.folder, "bin") } });
  expect(status).toBe(2);
  expect(stderr).toMatch(/temporal is not on PATH.*temporalio-cli/);
});
