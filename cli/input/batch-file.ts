import { createReadStream } from "node:fs";
import type { BatchTask } from "../../protocol/plan.ts";
import { messageOf, UsageError, within } from "../../system/errors.ts";
import { checkHeap } from "../../system/heap.ts";
import { formatOf, type Line } from "./batch-format.ts";
import { findHeader } from "./batch-header.ts";
import { parseRecord, quote, toBatchTask } from "./batch-record.ts";
import { decodeInput, readAtMost } from "./read.ts";

const MAX_TASKS = 100_000;
const TASKS_PER_HEAP_CHECK = 5000;
const MAX_FILE_BYTES = 64 * 1024 * 1024;

type NumberedTask = { line: number; job: BatchTask };

const RECORD_FROM = {
  records: parseRecord,
  strings: (text: string) => ({ task: JSON.parse(text) }),
  text: (task: string) => ({ task }),
};

/** A batch's tasks in the file's order, each with the number of the line on which it begins. */
export async function readBatchFile(file: string): Promise<NumberedTask[]> {
  const text = await readText(file);
  const tasks: NumberedTask[] = [];
  const add = (line: number, read: () => Record<string, unknown>) => {
    if (tasks.length === MAX_TASKS)
      throw new UsageError(`${file} has over 100,000 tasks. Split it into several files.`);
    tasks.push({ line, job: within(`${file}:${line}`, () => toBatchTask(read())) });
    if (tasks.length % TASKS_PER_HEAP_CHECK === 0) checkHeap();
  };

  // One too many is enough to refuse a list, and a table is read from the text.
  const lines = [...linesOf(text).take(MAX_TASKS + 1)];
  const header = findHeader(file, lines);
  if (header) (await import("./batch-table.ts")).readTable(file, text, header, add);
  else {
    const recordFrom = RECORD_FROM[formatOf(file, lines)];
    for (const { line, text } of lines) add(line, () => recordFrom(text));
  }
  if (tasks.length === 0) throw new UsageError(`${file} has no tasks. Write one task a line.`);
  checkIds(file, tasks);
  return tasks;
}

async function readText(file: string): Promise<string> {
  const bytes = await readAtMost(createReadStream(file), MAX_FILE_BYTES).catch((error) => {
    throw new UsageError(`Cannot read ${file} (${messageOf(error)}). Name a file with one task a line.`);
  });
  if (!bytes) throw new UsageError(`${file} is over 64 MB. Split it into several files.`);
  return decodeInput(bytes, file).replace(/\r\n?/g, "\n");
}

function* linesOf(whole: string): Generator<Line> {
  for (let [line, start] = [1, 0]; start < whole.length; line++) {
    const end = whole.indexOf("\n", start) + 1 || whole.length;
    const text = whole.slice(start, end).trim();
    if (text !== "") yield { line, start, text };
    start = end;
  }
}

/** A task with no id goes by its number, so another cannot have that as its id. */
function checkIds(file: string, tasks: NumberedTask[]): void {
  const owners = new Map<string, NumberedTask>();
  for (const [index, each] of tasks.entries()) {
    const id = each.job.id ?? String(index + 1);
    const owner = owners.get(id);
    if (owner) {
      const why = owner.job.id && each.job.id ? "" : ", since a task with no id goes by its number";
      throw new UsageError(
        `${file}:${each.line}: the id ${quote(id)} is also that of line ${owner.line}${why}. Give each task its own.`,
      );
    }
    owners.set(id, each);
  }
}
