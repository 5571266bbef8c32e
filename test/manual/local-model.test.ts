import { expect } from "vitest";
import { needs } from "../support/needs.ts";
import { startOllama } from "../support/ollama.ts";
import { ANSWER } from "../support/tiny-model.ts";
import { createMachine, KEY } from "./machine.ts";
import { stepsOf } from "./page.ts";
import { follow } from "./reader.ts";
import { FIX, FIXED } from "./shop.ts";

needs("ollama")("a model in a real Ollama answers, fails its check, and is relieved by a hosted one", async () => {
  const ollama = await startOllama();
  const hosted = ({ messages }) => (messages.at(-1).role === "tool" ? "It rounds now." : FIX);
  const machine = await createMachine(hosted, { hasKey: false, env: { OLLAMA_HOST: ollama.url } });

  await follow(stepsOf("docs/recipes/local-model.md"), machine, async ({ run, save, skip }) => {
    skip("ollama pull qwen3:8b", "It downloads gigabytes. The tiny model gets that name instead");
    expect((await machine.spawn(["ollama", "cp", "tiny", "qwen3:8b"]).exited).status).toBe(0);
    expect(await run("brood models")).toContain("ollama/qwen3:8b");
    expect(await run("brood run --model")).toContain(ANSWER);

    save("~/.config/brood/config.yaml");
    await run("brood doctor");
    // The tiny model only ever lists the folder.
    expect(await run("brood run --worktree", { status: 1 })).toContain("failed (verify)");
    expect([await ollama.loadedWindow(), machine.model.requests]).toEqual([16_384, []]);

    machine.env.ANTHROPIC_API_KEY = KEY;
    await run("brood resume");
    expect(machine.model.requests[0].messages).toContainEqual({ role: "assistant", text: ANSWER });
    await run("brood merge");
  });
  expect(machine.read("src/money.js")).toBe(FIXED);
});
