import { join } from "node:path";
import { expect, test } from "vitest";
import { Runs } from "../../../orchestrator/runs/runs.ts";
import { createWorld } from "../../support/world.ts";

const KEY = "sk-ant-0123456789abcdefghij";

async function open(options = {}) {
  const world = await createWorld(() => "ok", { env: { ANTHROPIC_API_KEY: KEY }, ...options });
  return { world, service: await new Runs({ cwd: world.cwd, env: world.env, warn() {} }).conversations() };
}

test("a message brings the files that it names, and names those that it cannot bring", async () => {
  const files = {
    "a.ts": `key ${KEY}`,
    'odd "name".txt': "odd",
    "src/b.ts": "bee",
    "src/hidden.txt": "mark-hidden",
    "big.txt": "x".repeat(300_000),
    "latin.txt": Buffer.of(0xe9),
    "shot.png": "x",
  };
  const { world, service } = await open({ files, settings: { permissions: { deny: ["read(src/hidden.txt)"] } } });
  world.write(join(world.home, "own.md"), "own");
  const attached = async (text) =>
    Array.from((await service.attach(text, {})).text.matchAll(/^<\w+ path=.*>\n([^<]*)\n</gm), ([, body]) => body);
  expect(await attached(`(@src/b.ts), @src/b.ts:12 and "@src/b.ts". @~/own.md?`)).toEqual(["bee", "own"]);
  expect((await service.attach("@a.ts's", {})).text).toContain("key [key]<ANTHROPIC_API_KEY>\n</file>");
  expect(await attached(`${service.mentionOf('odd "name".txt')}, @src/`)).toEqual(["odd", "b.ts\n(1 more)"]);

  const plain = "me@a.ts uses @types/node, @Override, `@a.ts` and @.";
  expect(await service.attach(plain, {})).toEqual({ text: plain, warnings: [] });
  const { text, warnings } = await service.attach("@src/hidden.txt @big.txt @latin.txt @shot.png @src/gone.ts", {});
  expect(warnings).toEqual([/rule/, /256 KB/, /UTF-8/, /image/, /no such/].map((why) => expect.stringMatching(why)));
  for (const warning of warnings) expect(text).toContain(warning);
  expect(text).not.toContain("mark-hidden");
});

test.each([true, false])("paths are completed without the ignored ones (git: %s)", async (git) => {
  const files = { ".gitignore": "out/\n", "out/main.js": "", "src/main.ts": "", "src/deep/domain.ts": "", "z.md": "" };
  const { service } = await open({ files, git });
  expect((await service.findPaths("")).slice(0, 2)).toEqual(["src/", "z.md"]);
  expect(await service.findPaths("MAIN")).toEqual(["src/main.ts", "src/deep/domain.ts"]);
  expect(await service.findPaths("src/")).toEqual(["src/deep/", "src/main.ts"]);
  expect(await service.findPaths("sddo")).toEqual(["src/deep/domain.ts"]);
  expect(await service.findPaths("out/m")).toEqual(["out/main.js"]);
  expect(await service.findPaths("../pro")).toEqual(["../project/"]);
});

test("a person's command has no input and no key, is bounded, and leaves nothing running", async () => {
  const { world, service } = await open({ files: { key: KEY } });
  const run = (command, options = {}) => service.runCommand(command, { flags: {}, ...options });
  const first = await run('cat; pwd; echo "[$ANTHROPIC_API_KEY]" >&2; cat key; exit 3');
  expect(first).toMatchObject({ output: `${world.cwd}\n[]\n[key]<ANTHROPIC_API_KEY>`, ending: "exited with status 3" });
  expect(first.forModel).toContain(first.output);
  const long = await run("sleep 600 & seq 300000");
  expect(long.output.length).toBeLessThan(50_000);
  expect([long.output, long.ending].join()).toMatch(/300000\n\[Only the end.*left running was stopped$/);
  const stop = new AbortController();
  const stopped = await run("sleep 600 & echo begun; sleep 600", { signal: stop.signal, onOutput: () => stop.abort() });
  expect(stopped).toMatchObject({ output: "begun", ending: "was stopped" });
  expect(world.leftovers()).toEqual([]);
});

test("it lists what can be called and the runs that have a lead, and checks a model", async () => {
  const files = {
    ".claude/commands/help.md": "---\ndescription: Mine\n---\nHelp.",
    ".claude/commands/inner.md": "---\nuser-invocable: false\n---\nNo.",
    ".claude/skills/tidy/SKILL.md": "# Tidies up",
    "tasks.txt": "one\n",
  };
  const { world, service } = await open({ files });
  expect((await service.callables({})).filter(({ name }) => /^(help|inner|tidy)$/.test(name))).toEqual([
    { name: "help", description: "Mine", kind: "template" },
    { name: "tidy", description: "Tidies up", kind: "skill" },
  ]);
  expect(await service.checkModel("sonnet", {})).toMatch(/^anthropic\//);
  await expect(service.checkModel("nowhere/x", {})).rejects.toThrow(/Unknown provider/);
  await Promise.all([world.brood("run", "talk"), world.brood("batch", "tasks.txt")]);
  expect((await service.list()).map(({ title }) => title)).toEqual(["talk"]);
});
