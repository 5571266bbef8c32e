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
  ['{"task":"b","id":true}', '"id" must be'],
  ['{"task":"b","id":"x\\ny"}', 'the id "x\\ny" has a line break'],
  ['{"task":"b","id":"x\\u001b"}', 'the id "x\\u001b" has a line break or a control character'],
  [`{"task":"b","id":"${"x".repeat(201)}"}`, "the id is over 200 characters"],
  ['{"task":"b","id":1}', 'the id "1" is also that of line 1, since a task with no id goes by its number'],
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
  ["tasks.txt", '[["a","task"],["b","scout"]]', "JSON array"],
])("%s with %j is refused as %s", async ([name, content, cause]) => {
  await expect(read(name, content)).rejects.toThrow(new RegExp(`${name} .*${cause}`));
});

test.for([
  [["docs", "prompts", "src"]],
  [["a.go:3:\t// TODO", "b.go:9:\t\t// TODO"]],
  [["Fix a, b", "Fix c, d"]],
  [["Fix a,b", "Fix c,d"]],
  [["Task, when it is done, is closed", "b"]],
  [["Add the fields id, task, agent", "b"]],
])("the lines %j are tasks", async ([tasks]) =>
  expect((await read("tasks.txt", tasks.join("\n"))).map(({ job }) => job.task)).toEqual(tasks),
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

test("a record takes every field, less those that are empty, and a numeric id as it is typed", async () => {
  const all = { task: "a", id: "007", agent: "scout", verify: "npm test", model: "mock/main", cwd: "web" };
  const lines = [
    JSON.stringify(all),
    '{"task":"b","id":1.10,"verify":" ","model":null,"cwd":""}',
    '{"task":"Rename x,task,y","id":12345678901234567890}',
  ];
  expect((await read("a.jsonl", lines.join("\n"))).map(({ job }) => job)).toEqual([
    all,
    { task: "b", id: "1.10" },
    { task: "Rename x,task,y", id: "12345678901234567890" },
  ]);
});

const QUOTED = '"Say ""hi"", then;\n\n{""task"": 1}"';
const sheet = (separator, header = ["id", "task", "verify"]) =>
  [header, ["007", QUOTED, "npm test"], ["b", 'Draw a 3" line', ""]].map((row) => `${row.join(separator)}\n`).join("");

test.for([
  ["commas", "tasks.csv", sheet(",")],
  ["semicolons", "tasks.csv", sheet(";")],
  ["tabs", "tasks.tsv", sheet("\t")],
  ["another name", "tasks.txt", sheet(";")],
  ["a byte-order mark and CRLF", "TASKS.CSV", `\uFEFF${sheet(",").replaceAll("\n", "\r\n")}`],
  ["CR alone", "tasks", sheet("\t").replaceAll("\n", "\r")],
  ["capitals and stray spaces", "tasks.txt", sheet(" , ", [" ID", '"Task "', "VERIFY "])],
  ["Excel's line for the separator", "tasks.csv", `sep=;\r\n${sheet(";")}`],
  ["a separator that only that line makes one", "tasks.txt", `"sep=|"\n${sheet("|")}`],
  ["empty rows", "tasks.txt", `,,\n\n${sheet(",").replace("\nb", '\n,,,,\n \n"",""\nb')},,\n,,\n`],
  ["empty columns", "tasks.csv", `;id;task;;verify;;\n;007;${QUOTED};;npm test;;\n;b;Draw a 3" line;;;;;;\n`],
  ["a short row", "tasks.csv", sheet(",").replace(/,\n$/, "")],
])("a table with %s gives the same tasks", async ([, name, content]) => {
  expect((await read(name, content)).map(({ job }) => job)).toEqual([
    { id: "007", task: 'Say "hi", then;\n\n{"task": 1}', verify: "npm test" },
    { id: "b", task: 'Draw a 3" line' },
  ]);
});

test.for(["tasks.csv", "tasks.txt"])("%s with one column keeps its commas and semicolons", async (name) => {
  expect(await read(name, '\nTask\nFix a, b\n\n""\n"Fix c;\nd"\nFix e; f,\n')).toEqual([
    { line: 3, job: { task: "Fix a, b" } },
    { line: 6, job: { task: "Fix c;\nd" } },
    { line: 8, job: { task: "Fix e; f," } },
  ]);
});

test.for([
  ["tasks.CSV", "a\nb\n", ':1: there is no "task" column'],
  ["tasks.txt", 'package,description\n1,"Fix a, b"\n', ':1: there is no "task" column'],
  ["tasks.txt", "Task description;Agent\nFix a, b;scout\n", ':1: there is no "task" column'],
  ["tasks.txt", "Prompt\na\n", ':1: there is no "task" column'],
  ["tasks.txt", "id|task\na|b\n", ':1: there is no "task" column'],
  ["tasks.txt", "Fix a\tscout\nFix b\tscout\n", ':1: this looks like a table with no "task" column'],
  ["tasks.txt", '"Look at src;\nchange nothing";scout\n', ':1: this looks like a table with no "task" column'],
  ["tasks.txt", "Sprint 4,,\n,,\nid,task\n1,a\n", ":1: this is above the table's column names, on line 3"],
  ["tasks.txt", "\nTask, Owner name\na, me\n", ':2: "Owner name" is not a known column'],
  ["tasks.csv", "task,id,Task\na,b,c\n", ':1: there are two "task" columns'],
  ["tasks.csv", 'id,task\na,"x\ny"\n\nb,Fix c, d\n', ':5: cell 3, "d", is under no column name'],
  ["tasks.csv", ",task\n0,a\n", ':2: cell 1, "0", is under no column name'],
  ["tasks.csv", 'sep=,\nid,task\na,"x\ny"\n\nb,"Fix\nc,d\n', ":6: a quoted cell is not closed"],
  ["tasks.csv", 'id,task\na,"Fix\nb,"Other"\n', ":2: a quoted cell is not closed"],
  ["tasks.csv", 'task,verify\n"Fix "a", then b"\n', ":2: a quoted cell is not closed, or goes on"],
  ["tasks.csv", "id,task\na,b\nc,", ':3: "task" must be'],
  ["tasks.csv", "id,task\na,b\n a ,c\n", ':3: the id "a" is also that of line 2'],
  ["tasks.csv", "id,task\na,b\nID,Task\n", ":3: this row repeats the column names"],
  ["tasks.csv", "id,task\n,\n", " has no tasks"],
])("the table %s with %j is refused by its line", async ([name, content, message]) => {
  await expect(read(name, content)).rejects.toThrow(name + message);
});

test("a table has the limits of a list", async () => {
  await expect(read("a.csv", `task\n${"a\n".repeat(5_000_000)}`)).rejects.toThrow("over 100,000 tasks");
  await expect(read("a.csv", `task\na\n${"é".repeat(2 * 1024 * 1024 + 1)}`)).rejects.toThrow(":3: the task is over 4");
  await expect(read("a.csv", `id,task\na,b${",".repeat(20_000)}c`)).rejects.toThrow("too many empty rows or columns");
  expect(await read("a.csv", `id,task\na,b\n${",\n".repeat(2_000_000)}`)).toHaveLength(1);
});
