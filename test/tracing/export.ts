import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { exportSettings } from "../../protocol/telemetry/settings.ts";
import { sendLive } from "../../tracing/send-live.ts";
import { exportStored as sendStored } from "../../tracing/send-stored.ts";
import { createStory } from "../support/story.ts";

const folders = new WeakMap();

/** A story keeps its bookmarks from one export to the next, as a run does. */
function folderOf(view) {
  if (!folders.has(view)) {
    const folder = mkdtempSync(join(tmpdir(), "bookmarks-"));
    onTestFinished(() => rmSync(folder, { recursive: true }));
    folders.set(view, folder);
  }
  return folders.get(view);
}

/** On a busy machine, unbundled code can take longer to load than a run's exit would wait. */
export const exportLive = (view, after, env, options = {}) =>
  sendLive(view, exportSettings(env), { after, folder: folderOf(view), graceMs: 60_000, ...options });

export const exportStored = (view, env, warn = (_message) => {}) =>
  sendStored(view, env, { folder: folderOf(view), warn });

/** It has five spans. */
export const shortRun = () => createStory().tell((story) => story.delegate("1.1", "Look"));

export const longRun = (replies) =>
  createStory().tell((story) => {
    for (let count = 0; count < replies; count++) story.reply("1", "Again");
  });
