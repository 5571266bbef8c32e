import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { fileCacheOfGroup } from "../../system/free-memory.ts";

const STAT = "anon 5000\ninactive_file 300\nactive_file 20\ntotal_inactive_file 300\n";

test.each([
  ["its own group", "0::/user.slice/job\n", "user.slice/job/memory.stat", 320],
  ["a container's group, at the top", "0::/docker/abc\n", "memory.stat", 320],
  ["a group of the first version", "4:memory:/job\n0::/\n", "memory/job/memory.stat", 320],
  ["no group that it can see", "0::/job\n", "other/memory.stat", undefined],
])("the cached files of %s", (_, groups, path, bytes) => {
  const root = mkdtempSync(join(tmpdir(), "brood-groups-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [file, text] of [
    ["proc/self/cgroup", groups],
    [`sys/fs/cgroup/${path}`, STAT],
  ]) {
    mkdirSync(dirname(join(root, file)), { recursive: true });
    writeFileSync(join(root, file), text);
  }
  expect(fileCacheOfGroup(root)).toBe(bytes);
});
