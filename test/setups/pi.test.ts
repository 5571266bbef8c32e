import { expect, test } from "vitest";
import { bash, requestsOf, write } from "../support/calls.ts";
import { call } from "../support/model.ts";
import { needs } from "../support/needs.ts";
import { createWorld } from "../support/world.ts";
import { SAVED_AS, SERVER } from "./saved-as.ts";

const json = (value) => JSON.stringify(value, null, 2);

const FILES = {
  "../home/.pi/agent/AGENTS.md": "Answer briefly. rule-own\n",
  "../home/.pi/agent/APPEND_SYSTEM.md": "Never push. rule-appended\n",
  "../home/.pi/agent/settings.json": json({ theme: "dark", defaultModel: "big", packages: ["../../kit"] }),
  "../home/.pi/agent/mcp.json": json({
    mcpServers: { tracker: { command: "node", args: ["tracker.cjs"], exposure: "direct" } },
  }),
  "../home/kit/package.json": json({ name: "kit", pi: { prompts: ["./templates"], extensions: ["./count.ts"] } }),
  "../home/kit/templates/review.md": `---\ndescription: Reviews\n---\nReview $1 for \${2:-bugs}.\n`,
  "../home/kit/count.ts": `import { Text } from "@earendil-works/pi-tui";
import { Type } from "typebox";
export default (pi) => {
  pi.on("session_start", (_, ctx) => ctx.ui.setStatus("count", ctx.ui.theme.fg("dim", "ready")));
  pi.registerCommand("count", { handler() {} });
  pi.registerTool({ name: "count", description: "Counts", parameters: Type.Object({}), renderCall: () => new Text("count"),
    execute: async () => ({ content: [{ type: "text", text: "three" }] }) });
};`,
  "AGENTS.md": "Replaced. rule-hidden\n",
  "AGENTS.override.md": "Use pnpm. rule-override\n",
  ".pi/skills/deploy/SKILL.md": "---\nname: deploy\ndescription: Ships the site\n---\nRun the script.\n",
  ".pi/extensions/gate.ts": `import { isToolCallEventType } from "@earendil-works/pi-coding-agent";
export default (pi) => pi.on("tool_call", async (event, ctx) => {
  if (isToolCallEventType("bash", event) && event.input.command.includes("rm ") && !(await ctx.ui.confirm("Remove?", "")))
    return { block: true, reason: "not confirmed" };
});`,
};

test.each(SAVED_AS)("a Pi user's set-up behaves as its files say, saved %s", async (_, save) => {
  const files = {
    ...Object.fromEntries(Object.entries(FILES).map(([path, text]) => [path, save(path, text)])),
    "tracker.cjs": SERVER,
  };
  const calls = [call("count", {}), call("mcp__tracker__ticket", {}), write("kept"), bash("rm kept")];
  const world = await createWorld([calls, "Done"], { git: true, files });
  await world.brood("trust");
  const { outcome, events } = await world.run("/review src");
  const { task, system, results } = requestsOf(world, "").at(-1);
  expect([outcome.status, task]).toEqual(["succeeded", "Review src for bugs."]);
  expect(system.match(/rule-\w+|Ships the site/g)).toEqual([
    "rule-appended",
    "rule-own",
    "rule-override",
    "Ships the site",
  ]);
  expect(results).toEqual(["three", "open", expect.any(String), expect.stringContaining("not confirmed")]);
  expect(events.filter(({ type }) => type === "warning")).toMatchObject([
    { message: expect.stringContaining("/count") },
  ]);

  const { status, stdout } = await world.brood("doctor");
  expect(status, stdout).toBe(0);
  for (const named of [/theme/i, /defaultModel/i, /AGENTS\.override\.md wins/, /\/count/])
    expect(stdout).toMatch(named);
});

needs(
  "bwrap",
  "socat",
  "rg",
)("in the sandbox its tools and servers are off, and its guard holds", async () => {
  const world = await createWorld([bash("rm AGENTS.md"), "Done"], {
    git: true,
    files: { ...FILES, "tracker.cjs": SERVER },
  });
  await world.brood("trust");
  const { events } = await world.run("Go", "--sandbox");
  const { body, results } = world.model.requests.at(-1);
  expect(body.tools.map((tool) => tool.function.name).join()).not.toMatch(/count|tracker/);
  expect(results).toEqual([expect.stringContaining("not confirmed")]);
  expect(events.filter(({ message }) => message?.includes("outside the sandbox"))).toHaveLength(2);
});
