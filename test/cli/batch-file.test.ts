import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { readBatchFile } from "../../cli/input/batch-file.ts";
import { UsageError } from "../../system/errors.ts";

function read(name, content) {
  const folder = mkdtempSync(join(tmpdir(), "brood-batch-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, name), content);
  return readBatchFile(join(folder, name));
}

test.for([
  ["a clean file", "tasks.txt", "café\n日本\u2028語\n"],
  ["a byte-order mark and CRLF", "tasks.txt", "\uFEFFcafé\r\n日本\u2028語\r\n"],
  ["CR alone, and no last line ending", "tasks", "café\r日本\u2028語"],
  ["blank lines and stray spaces", "tasks.txt", "\n \t\n  café \n\n日本\u2028語\u00a0\n\n"],
  ["JSON strings", "tasks.txt", '"caf\\u00e9"\n"日本\u2028語"\n'],
  ["records", "tasks.jsonl", '{"task":"café"}\n{"task":"日本\u2028語"}\n'],
  [
    "records with empty agents",
    "TASKS.NDJSON",
    '\uFEFF{"task":"café","agent":null}\r\n\r\n {"agent":"","task":"日本\\u2028語"}',
  ],
])("%s gives the same tasks", async ([, name, content]) => {
  expect((await read(name, content)).map(({ job }) => job)).toEqual([{ task: "café" }, { task: "日本\u2028語" }]);
});

test("a record keeps its agent and the number of its line", async () => {
  expect(await read("a.jsonl", '\n{"task":"a\\nb","agent":" scout "}')).toEqual([
    { line: 2, job: { task: "a\nb", agent: "scout" } },
  ]);
});

test.for([
  ['{"task":"b"', "this is not JSON"],
  ['["b"]', "this is not an object"],
  ["null", "this is not an object"],
  ['{"task":"b","agnet":"scout"}', '"agnet" is not a known key'],
  ['{"task":" "}', '"task" must be'],
  ['{"task":7}', '"task" must be'],
  ['{"task":"b","agent":7}', '"agent" must be'],
])("the wrong record %s is named by its line", async ([record, fault]) => {
  await expect(read("a.jsonl", `{"task":"a"}\r\n\r\n${record}\r\n`)).rejects.toThrow(`a.jsonl:3: ${fault}`);
});

test.for([
  ["no tasks", "\n\n", "has no tasks"],
  ["UTF-16", Buffer.from("a\nb\n", "utf16le"), "Save it as UTF-8"],
  ["Latin-1", Buffer.from("café\n", "latin1"), "Save it as UTF-8"],
  ["too many tasks", "a\n".repeat(100_001), "over 100,000 tasks"],
  ["too long a task", `a\n${"é".repeat(2 * 1024 * 1024 + 1)}`, ":2: the task is over 4 MB"],
])("a file with %s is refused", async ([, content, message]) => {
  const error = await read("tasks.txt", content).catch((error) => error);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(message);
});

test("100,000 tasks are accepted, and an endless file is not", async () => {
  expect(await read("tasks.txt", "a\n\n".repeat(100_000))).toHaveLength(100_000);
  await expect(readBatchFile("/dev/zero")).rejects.toThrow("over 64 MB");
});

test("records are records in a file of any name", async () => {
  expect(await read("tasks.txt", '{"task":"a","agent":"scout"}\n')).toEqual([
    { line: 1, job: { task: "a", agent: "scout" } },
  ]);
  await expect(read("tasks.txt", 'a\n{"task":"b"}\n')).rejects.toThrow("tasks.txt:1: this is not JSON");
});

test.for([
  ["tasks.txt", '["a","b"]', "JSON array"],
  ["tasks.txt", JSON.stringify(["a", "b"], null, 2), "JSON array"],
  ["tasks.txt", '["a",\n"b",', "JSON array"],
  ["tasks.json", '[{"task":"a"}]', "JSON array"],
  ["tasks.txt", JSON.stringify({ tasks: ["a"] }, null, 2), "indented JSON"],
  ["tasks.CSV", "a\nb\n", "CSV"],
  ["tasks.txt", "\uFEFFtask;agent\r\na;scout\r\n", "CSV"],
  ["tasks.txt", 'Sprint 4,,\n,,\n"Row id","Task","Agent"\n1,a,scout\n', "CSV"],
  ["tasks.txt", '[["a","scout"],["b","scout"]]', "JSON array"],
  ["tasks.txt", 'id,description,owner\n1,"Fix a, b",me\n', "CSV"],
  ["tasks.txt", "Task description;Agent\nFix a, b;scout\n", "CSV"],
  ["tasks.txt", "Task\na\n", "CSV"],
  ["tasks.txt", "a\tscout\nb\tscout\n", "CSV"],
  ["tasks.txt", '"Look at src;\nchange nothing";scout\n', "CSV"],
])("%s with %j is refused as %s", async ([name, content, cause]) => {
  await expect(read(name, content)).rejects.toThrow(new RegExp(`${name} .*${cause}`));
});

test.for([[["docs", "prompts", "src"]], [["a.go:3:\t// TODO", "b.go:9:\t\t// TODO"]], [["Fix a, b", "Fix c, d"]]])(
  "the lines %j are tasks",
  async ([tasks]) => expect((await read("tasks.txt", tasks.join("\n"))).map(({ job }) => job.task)).toEqual(tasks),
);

test("tasks that only resemble JSON or columns stay tasks", async () => {
  const tasks = [
    "[urgent] Fix a, b; c",
    "Rename job, task, and step",
    '{"a":1} is rejected',
    'Draw a 3" line',
    "See [1]",
  ];
  expect((await read("tasks.txt", tasks.join("\n"))).map(({ job }) => job.task)).toEqual(tasks);
});
