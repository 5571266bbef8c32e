import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { bash, hold, write } from "../support/calls.ts";
import { only } from "../support/journal.ts";
import { needs } from "../support/needs.ts";
import { BROOD, createWorld, ROOT } from "../support/world.ts";
import { install, runProgram } from "./install.ts";

const HOST_KEY = "sk-host-4f9a1c77e2b05d38";
const TOKEN = "tok-9d41be07c3a58f26";

/** Passes every request on to the scripted model, and counts them. */
async function startProxy(port) {
  const proxy = { requests: 0 };
  const server = createServer((incoming, response) => {
    proxy.requests++;
    const { method, headers, url } = incoming;
    const options = { host: "127.0.0.1", port, method, headers, path: new URL(url).pathname };
    incoming.pipe(request(options, (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers))));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(proxy, { url: `http://127.0.0.1:${server.address().port}` });
}

test("env is all that a run's programs see, while Brood goes by the host's", async () => {
  const world = await createWorld(
    { "": [bash('env > "$OUT/command"; echo "$API_TOKEN"; sleep 600 &'), ({ results }) => results[0]] },
    { git: true, env: { HOST_ONLY: "host", OPENAI_API_KEY: HOST_KEY } },
  );
  install(world);
  const [[name, provider]] = Object.entries(world.model.settings.providers);
  const proxy = await startProxy(new URL(provider.baseUrl).port);
  const dumped = (file, script) => ["-c", `env > "$OUT/${file}"; exec "$0" "$1"`, process.execPath, join(ROOT, script)];
  world.configure({
    // This spelling of the loopback address is not exempt from a proxy.
    providers: { [name]: { ...provider, baseUrl: provider.baseUrl.replace("127.0.0.1", "[::ffff:7f00:1]") } },
    worktreeSetup: 'env > "$OUT/setup"',
    mcpServers: {
      // biome-ignore lint/suspicious/noTemplateCurlyInString: the settings expand it
      odd: { command: "sh", args: dumped("mcp", "test/worker/mcp/odd-server.ts"), env: { SEEN: "${HOST_ONLY:-no}" } },
    },
    runtimes: {
      other: { protocol: "acp", command: ["sh", ...dumped("runtime", "test/orchestrator/runtimes/acp-agent.ts")] },
    },
    agents: {
      checked: { description: "Checked", prompt: "Go.", isolation: "worktree", verify: 'env > "$OUT/verify"' },
      external: { description: "External", prompt: "Go.", runtime: "other", verify: 'env > "$OUT/verify"' },
    },
  });
  world.write("script.json", JSON.stringify({ prompts: [["Done"]] }));
  for (const folder of ["one", "two"]) world.write(`../${folder}/verify`, "");

  const { printed, stderr } = await runProgram(
    world,
    `const env = (name, more) => ({ OUT: "${world.folder}/" + name, TEST_WORLD: process.env.TEST_WORLD, ...more });
     const one = env("one", { API_TOKEN: "${TOKEN}", ALIAS: "${HOST_KEY}", NODE_OPTIONS: "--no-warnings", HTTP_PROXY: "nonsense" });
     const runs = await Promise.all([
       start({ task: "One", agent: "checked", env: one }),
       start({ task: "Two", agent: "external", env: env("two") }),
     ]);
     const outcomes = await Promise.all(runs.map((run) => run.outcome));
     const refusals = [resume(runs[0].id, { message: "More" }), start({ task: "Three", env: { PORT: 80 } })];
     print({ outcomes, refusals: await Promise.all(refusals.map((refused) => refused.catch(String))) });`,
    { env: { HTTP_PROXY: proxy.url } },
  );
  expect(printed.outcomes).toMatchObject([
    { status: "succeeded", result: expect.stringContaining("[key]<API_TOKEN>") },
    { status: "succeeded" },
  ]);
  expect(printed.refusals).toEqual([
    expect.stringMatching(/never stored.*\{ env \}/),
    expect.stringContaining("env.PORT"),
  ]);
  expect(stderr).toContain("Commands do not get ALIAS");
  expect(proxy.requests).toBe(2);
  expect(JSON.stringify([await world.journal(printed.outcomes[0].run), world.model.requests])).not.toContain(TOKEN);

  const added = /^(BROOD_(RUN|MARK_|CALL_|EXTERNAL_)|TRACEPARENT|\w*EDITOR|VISUAL|(OLD)?PWD|SHLVL|_=|TEST_WORLD)/;
  const seenBy = (file) =>
    world
      .read(`../${file}`)
      .trim()
      .split("\n")
      .filter((line) => !added.test(line))
      .sort();
  const one = [`API_TOKEN=${TOKEN}`, "HTTP_PROXY=nonsense", "NODE_OPTIONS=--no-warnings", `OUT=${world.folder}/one`];
  for (const file of ["command", "verify", "setup"]) expect(seenBy(`one/${file}`), file).toEqual(one);
  expect(seenBy("one/mcp")).toEqual([...one, "SEEN=no"]);
  expect(seenBy("two/verify")).toEqual([`OUT=${world.folder}/two`]);
  expect(seenBy("two/runtime")).toEqual([`OPENAI_API_KEY=${HOST_KEY}`, `OUT=${world.folder}/two`]);
});

needs(
  "bwrap",
  "socat",
  "rg",
)("the sandbox works with an env whose PATH lacks its programs", async () => {
  const world = await createWorld([bash('echo "$PATH,$HOST_ONLY,$HOME"'), ({ results }) => results[0]], {
    env: { HOST_ONLY: "host" },
    settings: { sandbox: { network: ["127.0.0.1"] } },
  });
  install(world);
  const source = `print(await (await start({ task: "Go", env: { PATH: "/usr/bin:/bin" } })).outcome);`;
  expect((await runProgram(world, source)).printed.result.trim()).toBe("/usr/bin:/bin,,");
});

test("a grace lets a running call finish, list shows the run, and a resume takes a new env", async () => {
  const world = await createWorld([[hold(), write("next")], bash("echo $STAGE"), ({ results }) => results.at(-1)]);
  install(world);
  const { printed, stderr } = await runProgram(
    world,
    `import { execFileSync } from "node:child_process";
     import { existsSync, writeFileSync } from "node:fs";
     const run = await start({ task: "Go", env: { STAGE: "first" } });
     await until(run, "tool.started");
     run.suspend({ grace: "soon" });
     const live = await list();
     const usage = JSON.parse(execFileSync(process.execPath, ["${BROOD[1]}", "usage", "--json"]));
     const stopped = run.suspend({ grace: "1h" });
     writeFileSync("go", "");
     await stopped;
     const [suspended, began] = [await list({ here: true, limit: 1 }), existsSync("next")];
     const resumed = await resume(run.id, { env: { STAGE: "second" } });
     const { result } = await resumed.outcome;
     await resumed.suspend("SIGTERM");
     print({ live, usage, suspended, began, result, last: await list() });`,
  );
  expect(stderr).toMatch(/was not suspended.*"soon"/);
  expect(printed).toMatchObject({
    live: [{ status: "running", title: "Go" }],
    usage: [{ agents: 1, succeeded: 0, usage: printed.live[0].usage, ms: expect.toSatisfy((ms) => ms > 0) }],
    suspended: [{ status: "suspended", cause: "user" }],
    began: false,
    result: expect.stringContaining("second"),
  });
  expect(only(await world.journal(), "tool.ended").map(({ status }) => status)).toEqual(["ok", "ok", "ok"]);
  expect(printed.last).toEqual(JSON.parse((await world.brood("ls", "--json")).stdout));
});
