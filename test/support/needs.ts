import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "vitest";

/** `needs("tmux")("title", async () => {})` is a test that is skipped where the program is missing, except in CI. */
export function needs(...programs: string[]) {
  const missing = programs.filter((program) => !findProgram(program));
  if (missing.length === 0) return test;
  const reason = `needs ${missing.join(" and ")} on PATH`;
  return test.extend({
    programs: [
      async ({ skip }, _use) => {
        if (process.env.CI) throw new Error(`This test ${reason}, and CI skips nothing.`);
        skip(reason);
      },
      { auto: true },
    ],
  });
}

export function findProgram(name: string): string | undefined {
  return process.env.PATH.split(delimiter)
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
}
