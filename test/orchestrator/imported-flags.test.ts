import { expect, test } from "vitest";
import { flagsToGoOn } from "../../orchestrator/runs/imported-flags.ts";

const imported = (settings) => ({
  id: "r",
  plan: { kind: "task" },
  untrusted: { settings },
  started: { flags: {} },
  agents: new Map(),
});

test("--config stands in for an imported run's settings, but not for its guards", async () => {
  const resume = { flags: { config: "/mine.yaml" } };
  expect(await flagsToGoOn(imported({ model: "a/b" }), resume, {})).toEqual(resume.flags);
  await expect(flagsToGoOn(imported({ hooks: { PreToolUse: [] } }), resume, {})).rejects.toThrow("--trust-run");
});
