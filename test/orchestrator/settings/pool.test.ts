// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the variables under test
import { describe, expect, test } from "vitest";
import { findPool } from "../../../orchestrator/settings/pool.ts";
import { redact } from "../../../protocol/secrets.ts";
import { UsageError } from "../../../system/errors.ts";
import { machine, PROJECT, USER } from "./machine.ts";

const PASSWORD = "hunter2x9";
const DATABASE = `postgres://me:${PASSWORD}@db.test/brood`;
const find = ({ project: cwd, env }, flags = {}) => findPool({ cwd, flags, env });

describe("the key pool", () => {
  test("has defaults, and later files win by key", async () => {
    const world = machine(
      { [USER]: "pool:\n  database: ${DB}\n  lease: 5s", "c.yaml": "pool: { queue: big }" },
      { DB: `${DATABASE}\r` },
    );
    expect(await find(world)).toEqual({
      temporal: "127.0.0.1:7233",
      database: DATABASE,
      queue: "brood",
      leaseMs: 5000,
    });
    const flags = { config: "c.yaml", settings: { pool: { temporal: "t.test" } } };
    expect(await find(world, flags)).toMatchObject({ temporal: "t.test:7233", queue: "big", leaseMs: 5000 });
  });

  test.for([
    ["no file", undefined],
    ["a broken file", "limits: [\n# pool:\n"],
    ["a broken file with the word in it", "limits: [\nagents: the pool: of them"],
    ["an empty section", "pool:\n  # database: x"],
    ["an agent of that name", "agents:\n  pool: { nonsense: 1 }"],
  ])("is not set by %s", async ([, text]) => {
    expect(await find(machine(text ? { [USER]: text } : {}))).toBeUndefined();
  });

  test("is found beside a mistake in another key, and is not overlooked in UTF-16", async () => {
    const text = `\ufeffpool:\n  database: ${DATABASE}\nlimits: { depth: many }`;
    expect(await find(machine({ [USER]: text }))).toMatchObject({ database: DATABASE });
    await expect(find(machine({ [USER]: Buffer.from(text, "utf16le") }))).rejects.toThrow("Save it as UTF-8");
  });

  test("of a project needs trust, again after a change, and never redirects a machine", async () => {
    const world = machine({ [PROJECT]: { pool: { database: DATABASE } } });
    expect(await find(world)).toBeUndefined();
    expect((await world.load()).warnings).toEqual([expect.stringContaining("goes without pool")]);
    world.trust();
    expect(await find(world)).toMatchObject({ database: DATABASE });
    expect(await find(world, { sent: "/anywhere" })).toBeUndefined();
    world.write(PROJECT, { pool: { database: "postgres://elsewhere.test/b" } });
    await expect(find(world)).rejects.toThrow("has changed since you trusted it");
  });

  test.for([
    ["pool: { queue: a }", "needs database"],
    ["pool:\n  database: ${NONE}", "NONE, which is not set"],
    [`pool:\n  database: mysql://me:${PASSWORD}@db.test`, "must be a URL such as"],
    [`pool:\n  database: postgres://me:1/${PASSWORD}@db.test/b`, "%2F"],
    [`pool:\n  database: host=db password=${PASSWORD}`, "must be a URL such as"],
    [`pool:\n  database: ${DATABASE}\n  lease: 1s`, "from 2s"],
    [`pool:\n  database: ${DATABASE}\n  temporal: ${DATABASE}`, "a host and a port"],
    [`pool:\n  lease: ${DATABASE}`, "a duration"],
    [`pool: ${DATABASE}`, "must be a map"],
    [`pool: postgres://me:${PASSWORD.repeat(9)}@db.test`, "must be a map"],
    [`pool: { ${DATABASE} }`, "Unknown key"],
    [`pool:\n  database:${DATABASE}`, "must be a map"],
    [`pool:\n  database: >${DATABASE}`, "not valid YAML"],
  ])("%j is refused, without the password", async ([text, words]) => {
    const error = await find(machine({ [USER]: text })).catch((error) => error);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toContain(words);
    expect(error.message).not.toContain(PASSWORD);
  });
});

describe("a local run beside a pool", () => {
  const env = { DB: DATABASE, PGPASSWORD: "pg-5f6e7d8c", TEMPORAL_API_KEY: "tk-1a2b3c4d", USER: "me" };

  test("needs none of its variables", async () => {
    expect((await machine({ [USER]: { pool: { database: "${DB}" } } }).load()).warnings).toEqual([]);
  });

  test("keeps its logins from commands and records", async () => {
    const world = machine({ [USER]: { pool: { database: "${DB}?user=${USER}" } } }, { ...env, COPY: DATABASE });
    const { toolEnv, secrets } = await world.load();
    expect(Object.keys(toolEnv).sort()).toEqual(["BROOD_HOME", "HOME", "USER"]);
    expect(redact(`${Object.values(env)} ${PASSWORD}`, secrets)).not.toMatch(/db\.test|hunter|pg-|tk-/);
    expect((await machine({}, env).load()).toolEnv).toHaveProperty("PGPASSWORD");
  });

  test.for(["postgres://me:postgres@db.test/b", "postgres://me:pw@${HOST}/b", "postgres://db.test/b?password=plain"])(
    "does not store a program's %s, and goes on without it",
    async (database) => {
      const [world, flags] = [machine(), { settings: { pool: { database }, limits: { depth: 1 } } }];
      const stored = redact(flags, (await world.load(flags)).secrets);
      expect(stored.settings.pool.database).toMatch(/^\[key\]<\w+>$/);
      expect((await world.load(stored)).limits.depth).toBe(1);
    },
  );
});
