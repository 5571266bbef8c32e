import { expect, test, vi } from "vitest";
import { builtInTools } from "../../../worker/tools/built-in.ts";
import { forbidding, workbench } from "./workbench.ts";

const CALLS = [
  ["read", (folder) => ({ path: `${folder}/a.txt` })],
  ["write", (folder) => ({ path: `${folder}/a.txt`, content: "new" })],
  ["edit", (folder) => ({ path: `${folder}/a.txt`, edits: [{ oldText: "old", newText: "new" }] })],
  ["grep", (path) => ({ path, pattern: "old" })],
  ["find", (path) => ({ path, pattern: "*" })],
  ["ls", (path) => ({ path })],
];

test("only the tools that change nothing may run again after a crash", () => {
  expect(builtInTools.filter((tool) => tool.replaySafe).map((tool) => tool.name)).toEqual([
    "read",
    "grep",
    "find",
    "ls",
    "fetch",
  ]);
});

test("the declarations, which go with every request, stay short", () => {
  const declared = builtInTools.map(({ name, description, parameters }) => ({ name, description, parameters }));
  expect(JSON.stringify(declared).length).toBeLessThan(3100);
});

test.each(CALLS)("%s obeys the sandbox and a signal that has aborted", async (name, args) => {
  const bench = workbench({ "secret/a.txt": "old" });
  await expect(bench.run(name, args("secret"), forbidding("secret"))).rejects.toThrow("forbidden");
  await expect(bench.run(name, args("secret"), { signal: AbortSignal.abort(new Error("late")) })).rejects.toThrow(
    "late",
  );
  expect(bench.content("secret/a.txt")).toBe("old");
});

test.each(CALLS)("%s takes ~ for the home folder", async (name, args) => {
  const bench = workbench({ "home/a.txt": "old" });
  vi.stubEnv("HOME", bench.at("home"));
  await bench.run("read", { path: "home/a.txt" });
  const text = await bench.text(name, args("~")).finally(() => vi.unstubAllEnvs());
  if (name === "write" || name === "edit") expect(bench.content("home/a.txt")).toBe("new");
  else expect(text).toMatch(name === "read" ? "old" : "a.txt");
});
