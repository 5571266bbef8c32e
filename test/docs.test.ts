import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "./support/world.ts";

test("every file and folder that the architecture names is there", () => {
  const files = execFileSync("git", ["ls-files", "--cached", "--others", "--exclude-standard"], {
    cwd: ROOT,
    encoding: "utf8",
  })
    .split("\n")
    .map((file) => `/${file}`);
  const named = readFileSync(join(ROOT, "docs/architecture.md"), "utf8").match(
    /(?<=`)[\w./-]+(\/|\.ts|\.sh|\.json)(?=`)/g,
  );
  expect(named.length).toBeGreaterThan(50);
  expect(named.filter((name) => name !== "dist/" && !files.some((file) => file.includes(`/${name}`)))).toEqual([]);
});
