import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { identify } from "../../../system/processes.ts";
import { bash } from "../../../worker/tools/bash.ts";
import { ProcessGroup } from "../../../worker/tools/shell/process-group.ts";
import { UNCONFINED } from "../../../worker/tools/tool.ts";
import { forEachTable } from "../../support/process-tables.ts";
import { numbered, workbench } from "./workbench.ts";

const keptFile = (text) => /: (\S+\.txt)\]/.exec(text)[1];
const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 20 });

/** Times a call out as soon as what it has streamed matches. */
function timeoutAfter(pattern) {
  const controller = new AbortController();
  let seen = "";
  const stream = (text) => {
    seen += text;
    if (pattern.test(seen)) controller.abort(new Error("Timed out"));
  };
  return { signal: controller.signal, stream };
}

test.each([
  ["true", { text: "[No output.]" }],
  ["echo 1; echo 2 >&2; echo 3; echo 4 > /dev/stderr; echo 5 > /dev/stdout", { text: numbered(5) }],
  ["cat; echo no input", { text: "no input\n" }],
  ["printf '\\xe6\\x97'; sleep 0.05; printf '\\xa5'", { text: "日" }],
  ["printf half; exit 7", { text: "half\n[Exit status 7]", isError: true }],
  ["kill -KILL $$", { text: "[Killed by SIGKILL]", isError: true }],
  ["kill 0", { text: "[Killed by SIGTERM]", isError: true }],
])("%s gives %j", async (command, result) => {
  expect(await workbench().run("bash", { command })).toEqual(result);
});

test("a command runs through the sandbox, in the call's folder and environment", async () => {
  const bench = workbench();
  const confinement = { ...UNCONFINED, shell: async (command) => ["env", "INSIDE=box", "bash", "-c", command] };
  const env = { PATH: process.env.PATH, GIVEN: "yes" };
  const text = await bench.text("bash", { command: "echo $INSIDE $GIVEN $PWD" }, { confinement, env });
  expect(text).toBe(`box yes ${bench.cwd}\n`);
});

test("the timeout is in seconds", () => {
  expect([bash.timeoutMs({ timeout: 1.5 }), bash.timeoutMs({})]).toEqual([1500, undefined]);
});

test("a command that cannot start says why", async () => {
  const bench = workbench();
  await expect(bench.run("bash", { command: "true" }, { cwd: bench.at("gone") })).rejects.toThrow(
    /gone no longer exists/,
  );
  await expect(bench.run("bash", { command: `: ${"x".repeat(3e6)}` })).rejects.toThrow(/too long/);
});

test("long output keeps its end, and all of it is in a file with the same name each time", async () => {
  const bench = workbench();
  const text = await bench.text("bash", { command: "seq 100000; exit 1" });
  expect(text).toMatch(/^98003\n.*\n100000\n\[Only the end .*\]\n\[Exit status 1\]$/s);
  expect(readFileSync(keptFile(text), "utf8")).toBe(numbered(100_000));
  expect(await bench.text("bash", { command: "seq 100000; exit 1" })).toBe(text);
});

test.each(["", "a", "ab", "abc"])("output that ends in %j is cut between characters", async (end) => {
  const text = await workbench({ file: "🐣".repeat(90_000) + end }).text("bash", { command: "cat file" });
  expect(text).toMatch(new RegExp(`^(🐣){12000,}${end}\n\\[Only`));
});

test("a flood fills neither the disk nor the stream", async () => {
  let streamed = 0;
  const stream = (text) => {
    streamed += text.length;
  };
  const text = await workbench().text("bash", { command: "yes | head -c 100000000; echo end" }, { stream });
  expect(text).toMatch(/y\nend\n\[Only the end of 100000004 bytes.*first 64 MB/);
  expect(statSync(keptFile(text)).size).toBe(64_000_000);
  expect(streamed).toBeLessThan(5_000_000);
}, 30_000);

test("a background process is owned, does not hold up the call, and may go on printing", async () => {
  const bench = workbench();
  const background = "until [ -e go ]; do sleep 0.02; done; seq 500000 && touch printed";
  const lines = await bench.lines("bash", { command: `(${background}) & seq 50000; echo $!` });
  expect(lines.at(-2)).toBe("50000");
  expect(bench.owned).toContainEqual(identify(Number(lines.at(-1))));
  writeFileSync(bench.at("go"), "");
  await eventually(() => expect(existsSync(bench.at("printed"))).toBe(true));
}, 30_000);

forEachTable(() => {
  test("a timeout ends all that the command started, and nothing of another call", async () => {
    const bench = (await import("./workbench.ts")).workbench();
    const other = Number(await bench.text("bash", { command: "sleep 60 & echo $!" }));
    const command = `trap '' TERM; sleep 60 & echo $!; env -i sleep 60 & echo $!
    (setsid sh -c 'echo $$; exec sleep 60' &); echo $$; wait`;
    const result = await bench.run("bash", { command }, timeoutAfter(/(\d+\n){4}/));
    expect(result).toEqual({ isError: true, text: expect.stringMatching(/^(\d+\n){4}\[Stopped.*Timed out\]$/) });
    expect(result.text.match(/\d+/g).filter((pid) => identify(Number(pid)))).toEqual([]);
    expect(identify(other)).toBeDefined();
  }, 30_000);
});

test("a shell that has gone before it is looked at is still reported, so that its daemons are searched for", () => {
  const owned = [];
  const { pid } = spawnSync("true");
  new ProcessGroup(pid, "BROOD_CALL_test", { own: (known) => owned.push(known.pid) });
  expect(owned).toEqual([pid]);
});

test("a command runs in its cwd, or not at all", async () => {
  const bench = workbench({ "web/file": "" });
  expect(await bench.text("bash", { command: "echo $PWD; ls", cwd: "web" })).toBe(`${bench.at("web")}\nfile\n`);
  await expect(bench.run("bash", { command: "touch ran", cwd: "api" })).rejects.toThrow("does not exist");
  await expect(bench.run("bash", { command: "touch ran", cwd: "web/file" })).rejects.toThrow("not a folder");
  expect(await bench.text("find", { pattern: "ran" })).toBe("[No matches.]");
});

test("a key is blanked in the file of a long output, wherever its pieces are cut", async () => {
  const key = "sk-made-up-0123456789";
  const text = await workbench().text("bash", { command: `yes ${key} | head -n 60000` }, { secrets: { KEY: key } });
  expect(text).not.toContain("6789\n");
  expect(readFileSync(/: (\S+)\]$/.exec(text)[1], "utf8").replace(/\[key\]<KEY>\n/g, ".")).toBe(".".repeat(60_000));
});
