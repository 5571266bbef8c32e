import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { checkSandbox } from "../../orchestrator/runs/check-sandbox.ts";
import { UsageError } from "../../system/errors.ts";
import { needs } from "../support/needs.ts";

const withPrograms = needs("bwrap", "socat", "rg");

function emptyFolder() {
  const folder = mkdtempSync(join(tmpdir(), "brood-bin-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

withPrograms("a sandbox that works passes", async () => {
  await expect(checkSandbox(process.env)).resolves.toBeUndefined();
});

test("missing programs are named, with the way to get them", async () => {
  const error = await checkSandbox({ PATH: emptyFolder() }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toMatch(/cannot start: .*bwrap.*\n.*apt install bubblewrap/);
});

withPrograms("a bwrap that is there but cannot work is found out", async () => {
  const bin = emptyFolder();
  writeFileSync(join(bin, "bwrap"), "#!/bin/sh\necho 'bwrap: no namespaces here' >&2; exit 1", { mode: 0o755 });
  await expect(checkSandbox({ PATH: `${bin}:${process.env.PATH}` })).rejects.toThrow("no namespaces here");
});
