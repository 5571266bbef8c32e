import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Value } from "typebox/value";
import { expect, onTestFinished } from "vitest";
import { endProcesses } from "../../../system/processes.ts";
import { SeenFiles } from "../../../worker/calls/seen-files.ts";
import { builtInTools } from "../../../worker/tools/built-in.ts";
import { UNCONFINED } from "../../../worker/tools/tool.ts";

/** A folder with these files, and the tools at work in it. Every result is checked against the limits. */
export function workbench(files = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "brood-tools-")));
  const cwd = join(root, "project");
  const at = (name) => join(cwd, name);
  mkdirSync(cwd);
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(at(name)), { recursive: true });
    writeFileSync(at(name), content);
  }
  const owned = [];
  const locks = new Map();
  const seenFiles = new SeenFiles([]);
  onTestFinished(async () => {
    if (owned.length > 0) await endProcesses({ known: owned });
    rmSync(root, { recursive: true, force: true });
  });

  async function run(name, args, overrides = {}) {
    const tool = builtInTools.find((tool) => tool.name === name);
    expect(Value.Check(tool.parameters, args)).toBe(true);
    const ended = Promise.withResolvers();
    try {
      const { seen, ...result } = await tool.execute(args, {
        toolCallId: "call",
        cwd,
        env: process.env,
        outputFolder: join(root, "output"),
        secrets: {},
        hasSeen: (path, content) => seenFiles.extent(path, content),
        signal: new AbortController().signal,
        confinement: UNCONFINED,
        maySearch: () => true,
        stream() {},
        noteCommandEnd() {},
        own: (known) => owned.push(known),
        async lockFile(path) {
          const before = locks.get(path);
          locks.set(path, ended.promise);
          await before;
        },
        ...overrides,
      });
      if (seen) seenFiles.add(seen);
      expect(Buffer.byteLength(result.text)).toBeLessThanOrEqual(50_000);
      expect(result.text.replace(/\n$/, "").split("\n").length).toBeLessThanOrEqual(2000);
      expect(result.text.isWellFormed()).toBe(true);
      return result;
    } finally {
      ended.resolve();
    }
  }

  return {
    root,
    cwd,
    at,
    owned,
    run,
    text: async (...call) => (await run(...call)).text,
    lines: async (...call) => (await run(...call)).text.split("\n").filter((line) => !/^\[.*\]$/.test(line)),
    content: (name, encoding = "utf8") => readFileSync(at(name), encoding),
  };
}

/** A sandbox that forbids every path with this word in it. */
export function forbidding(word) {
  const check = (path) => {
    if (path.includes(word)) throw new Error("forbidden");
  };
  return { confinement: { ...UNCONFINED, checkRead: check, checkWrite: check } };
}

export const numbered = (count) => Array.from({ length: count }, (_, index) => `${index + 1}\n`).join("");
