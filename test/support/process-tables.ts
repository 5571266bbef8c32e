import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterEach, beforeEach, describe, vi } from "vitest";
import { findProgram } from "./needs.ts";

export const FORCE_PS = { BROOD_TEST_PROCESS_TABLE: "ps" };

/** Defines these tests once for /proc and once for macOS's table. Each world, and each later `import()`, gets that one. */
export function forEachTable(defineTests: (table: "proc" | "ps") => void) {
  describe.each(["proc", "ps"] as const)("with %s", (table) => {
    beforeEach(() => {
      vi.stubEnv("BROOD_TEST_PROCESS_TABLE", table);
      vi.resetModules();
    });
    afterEach(() => void vi.unstubAllEnvs());
    defineTests(table);
  });
}

/** A `ps` in front of the real one, which counts its calls and can be told to do something else first. */
export function wrapPs(folder: string) {
  const [bin, log, first] = ["ps-bin", "ps-log", "ps-first"].map((name) => join(folder, name));
  mkdirSync(bin);
  writeFileSync(log, "");
  const script = `echo >> ${log}; [ ! -e ${first} ] || . ${first}; exec ${findProgram("ps")} "$@"`;
  writeFileSync(join(bin, "ps"), `#!/bin/sh\n${script}\n`);
  chmodSync(join(bin, "ps"), 0o755);
  return {
    env: { ...FORCE_PS, PATH: `${bin}${delimiter}${process.env.PATH}` },
    countCalls: () => readFileSync(log).length,
    doFirst: (command: string) => writeFileSync(first, command),
    repair: () => rmSync(first),
  };
}
