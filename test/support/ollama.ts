import { spawn } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { freePort } from "./ports.ts";
import { templateFor, tinyModel } from "./tiny-model.ts";

/** A real Ollama with its default window of 4,096 tokens. It has the tiny model as `tiny`, and as `thinker`. */
export async function startOllama({ trainedWindow = 131_072 } = {}) {
  const home = mkdtempSync(join(tmpdir(), "brood-ollama-"));
  const url = `http://127.0.0.1:${await freePort()}`;
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    OLLAMA_HOST: url,
    OLLAMA_NO_CLOUD: "1",
    OLLAMA_CONTEXT_LENGTH: "4096",
  };
  // In a group of its own, so that the process which runs a model ends with it.
  const server = spawn("ollama", ["serve"], { stdio: "ignore", env, detached: true });
  const exited = once(server, "exit");
  onTestFinished(async () => {
    process.kill(-server.pid, "SIGKILL");
    await exited;
    rmSync(home, { recursive: true, force: true });
  });
  await expect.poll(async () => (await fetch(`${url}/api/version`)).ok).toBe(true);

  const post = async (path, body) => {
    const response = await fetch(`${url}/api/${path}`, { method: "POST", body });
    expect(response.ok, await response.text()).toBe(true);
  };
  const weights = tinyModel(trainedWindow);
  const digest = `sha256:${hash("sha256", weights)}`;
  await post(`blobs/${digest}`, weights);
  for (const model of ["tiny", "thinker"]) {
    const template = templateFor({ thinks: model === "thinker" });
    const files = { "tiny.gguf": digest };
    await post("create", JSON.stringify({ model, files, template, parameters: { num_thread: 1 }, stream: false }));
  }
  return { url, loadedWindow: async () => (await (await fetch(`${url}/api/ps`)).json()).models[0].context_length };
}
