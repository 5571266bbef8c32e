import { join } from "node:path";
import { expect, test } from "vitest";
import { connectionOf } from "../../orchestrator/pool/temporal.ts";
import { freePort } from "../support/ports.ts";
import { createWorld } from "../support/world.ts";

test("with a pool that cannot be reached, local runs work and no answer passes for whole", async () => {
  const port = await freePort();
  const pool = { temporal: `127.0.0.1:${port}`, database: `postgres://brood:made-up@127.0.0.1:${port}/brood` };
  const world = await createWorld({ Count: ["done", "again"] }, { settings: { pool } });
  const { run } = (await world.run("Count", "--name", "counting")).outcome;
  expect(await world.brood("resume", run, "--message", "More")).toMatchObject({ status: 0, stdout: "again\n" });
  expect(await world.brood("status", run)).toMatchObject({ status: 0, stderr: "" });
  expect(await world.brood("resume", "--all")).toMatchObject({ status: 0 });

  const instead = new RegExp(`cannot be reached.*give its whole id: ${run}\n$`);
  for (const reference of ["last", "counting", run.slice(0, 4)])
    expect(await world.brood("status", reference)).toMatchObject({ status: 2, stderr: expect.stringMatching(instead) });
  for (const [args, status] of [
    [["ls"], 2],
    [["watch", "--all"], 0],
  ]) {
    const stderr = expect.stringMatching(/The pool's runs are missing.*cannot be reached/);
    expect(await world.brood(...args)).toMatchObject({ status, stdout: expect.stringContaining(run), stderr });
  }
  expect((await world.brood("usage")).stderr).toContain("The totals leave out the pool's runs");

  world.configure({ pool: { ...pool, database: "$" + "{UNSET_URL}" } });
  expect(await world.brood("wait", run)).toMatchObject({ status: 0, stdout: "again\n" });
  expect(await world.brood("ls")).toMatchObject({ status: 2, stderr: expect.stringContaining("UNSET_URL") });
});

test("with no pool set, none of its code and none of its packages are loaded", async () => {
  const world = await createWorld({ Count: ["done"] });
  const [hook, log] = ["hook.mjs", "loaded.log"].map((name) => join(world.folder, name));
  world.write(
    hook,
    `import { registerHooks } from "node:module"; import { appendFileSync } from "node:fs";
     registerHooks({ load(url, context, next) {
       if (url.startsWith("file:")) appendFileSync(${JSON.stringify(log)}, url + "\\n");
       return next(url, context);
     } });`,
  );
  for (const args of [["run", "Count"], ["ls"], ["status"], ["watch", "--all"]])
    expect((await world.brood(...args, { env: { NODE_OPTIONS: `--import=${hook}` } })).status).toBe(0);
  const files = [...new Set(world.read(log).trim().split("\n"))].map((url) => new URL(url).pathname);
  const texts = files.map((file) => world.read(file));
  expect(texts.filter((text) => text.includes("There are no runs yet"))).not.toEqual([]);
  expect(files.filter((file) => /node_modules\/(pg|@temporalio)/.test(file))).toEqual([]);
  // The bundle has no paths, but every part of the pool names its tables or its database.
  expect(files.filter((_, index) => /brood\.runs|pool's PostgreSQL/.test(texts[index]))).toEqual([]);
});

test("Temporal's own variables give the namespace, TLS and the API key, and never the address", () => {
  const env = {
    TEMPORAL_CONFIG_FILE: join(import.meta.dirname, "no-such-profile.toml"),
    TEMPORAL_ADDRESS: "other.invalid:1",
    TEMPORAL_NAMESPACE: "team",
    TEMPORAL_API_KEY: "made-up",
    TEMPORAL_TLS_SERVER_NAME: "name.invalid",
  };
  expect(connectionOf({ settings: { temporal: "pool.invalid:1" }, env })).toMatchObject({
    namespace: "team",
    options: { address: "pool.invalid:1", apiKey: "made-up", tls: { serverNameOverride: "name.invalid" } },
  });
});
