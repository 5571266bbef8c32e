import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { only } from "../support/journal.ts";
import { call } from "../support/model.ts";
import { needs } from "../support/needs.ts";
import { createWorld } from "../support/world.ts";

const sandboxTest = needs("bwrap", "socat", "rg", "curl");
const bash = (command) => call("bash", { command });
const write = (path) => call("write", { path, content: "x" });
const resultsOf = (world, task) => world.model.requests.findLast((request) => request.task.includes(task)).results;

sandboxTest("children's commands, file tools and checks stay in the project, and leave nothing there", async () => {
  const child = (name) => call("delegate", { task: `child ${name}`, agent: "checked" });
  const world = await createWorld(
    {
      lead: [[child("a"), child("b")], "done"],
      child: [
        bash("ln -sfn ../home link; touch inside ../home/by-bash"),
        [write("../home/by-write"), write("link/by-link"), write(".brood/config.yaml"), bash("echo >> tools.ts")],
        [bash('ls "$BROOD_HOME"/*/*.*'), call("ls", { path: "../store" })],
        "done",
      ],
    },
    {
      git: true,
      files: { "tools.ts": "export default () => {};" },
      settings: {
        extensions: ["../../../project/tools.ts"],
        agents: {
          checked: { description: "Checked", prompt: "Go.", verify: "touch ../home/by-verify; touch verified" },
        },
      },
    },
  );
  expect((await world.run("lead", "--sandbox")).status).toBe(0);
  expect(readdirSync(world.home).filter((name) => name.startsWith("by-"))).toEqual([]);
  expect(world.git("status", "--short")).toBe("?? inside\n?? link\n?? verified\n");
  expect(resultsOf(world, "child a")).toEqual([expect.stringContaining("No such"), expect.stringContaining("hides")]);
});

sandboxTest("a child in a worktree writes only there, and its work can be merged", async () => {
  const world = await createWorld(
    {
      lead: [
        call("delegate", { task: "child", isolation: "worktree" }),
        call("agents", { action: "merge", agent: "1.1" }),
        "done",
      ],
      child: [() => bash(`touch made ${world.cwd}/direct 2>/dev/null; git status --short`), "done"],
    },
    { git: true, settings: { sandbox: true } },
  );
  await world.run("lead");
  expect(resultsOf(world, "child")[0].trim()).toBe("?? made");
  expect(["made", "direct"].filter(world.exists)).toEqual(["made"]);
});

sandboxTest("the settings open a folder and a host, and a command that times out is ended", async () => {
  await using server = createServer((_, response) => response.end("reached")).listen(0, "127.0.0.1");
  await once(server, "listening");
  const host = `127.0.0.1:${server.address().port}`;
  const world = await createWorld([
    () => [bash(`touch ~/cache/made; curl -sS http://${host}`), call("bash", { command: "sleep 600", timeout: 1 })],
    "done",
  ]);
  world.write(join(world.home, "cache/old"), "");
  world.configure({ sandbox: { write: ["~/cache"], network: [host] } });
  const { events } = await world.run("go");
  expect(world.exists(join(world.home, "cache/made"))).toBe(true);
  expect(world.model.requests[1].results[0]).toBe("reached");
  expect(only(events, "tool.ended", { status: "error" })).toHaveLength(1);
});

test("a sandbox that cannot start stops the run before any request", async () => {
  const world = await createWorld(["done"]);
  const exit = await world.brood("run", "go", "--sandbox", { env: { PATH: world.home } });
  expect(exit).toMatchObject({ status: 2, stderr: expect.stringContaining("apt install bubblewrap") });
  expect(world.model.requests).toEqual([]);
});
