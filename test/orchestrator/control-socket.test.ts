import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { reachControl, sendControl, serveControl } from "../../orchestrator/store/socket.ts";
import { ChannelClosed } from "../../system/rpc.ts";

test("a message that is too large ends only its own connection", async () => {
  const folder = mkdtempSync(join(tmpdir(), "brood-test-"));
  const taken = [];
  const stop = await serveControl(folder, { command: async ({ text }) => void taken.push(text) });
  onTestFinished(() => {
    stop();
    rmSync(folder, { recursive: true });
  });
  const steer = (text) => ({ action: "steer", agent: "1", text });
  const huge = steer("x".repeat(17_000_000));

  await expect((await reachControl(folder)).rpc("command", huge)).rejects.toThrow(ChannelClosed);
  await expect(sendControl({ folder }, huge)).rejects.toThrow("over the limit of 16 MB");
  await sendControl({ folder }, steer("small"));
  expect(taken).toEqual(["small"]);
});
