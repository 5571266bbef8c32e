import { createReadStream } from "node:fs";
import { type Job, MAX_TASK_BYTES } from "../../protocol/plan.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { formatOf } from "./batch-format.ts";
import { decodeInput, readAtMost } from "./read.ts";

const MAX_TASKS = 100_000;
const MAX_FILE_BYTES = 64 * 1024 * 1024;

/** A batch's jobs in the file's order, each with the number of its line. */
export async function readBatchFile(file: string): Promise<{ line: number; job: Job }[]> {
  const rows = [];
  for (const [index, written] of (await readText(file)).split(/\r\n?|\n/).entries()) {
    const [line, text] = [index + 1, written.trim()];
    if (text === "") continue;
    if (rows.length === MAX_TASKS) throw new UsageError(`${file} has over 100,000 tasks. Split it into several files.`);
    if (Buffer.byteLength(text) > MAX_TASK_BYTES) {
      throw new UsageError(
        `${file}:${line}: the task is over 4 MB. Put the material in a file, and name that in the task.`,
      );
    }
    rows.push({ line, text });
  }
  if (rows.length === 0) throw new UsageError(`${file} has no tasks. Write one task a line.`);
  const lines = rows.map(({ text }) => text);
  const format = formatOf(file, lines);
  return rows.map(({ line, text }) => ({
    line,
    job:
      format === "records"
        ? parseRecord(text, `${file}:${line}`)
        : { task: format === "strings" ? JSON.parse(text) : text },
  }));
}

async function readText(file: string): Promise<string> {
  const bytes = await readAtMost(createReadStream(file), MAX_FILE_BYTES).catch((error) => {
    throw new UsageError(`Cannot read ${file} (${messageOf(error)}). Name a file with one task a line.`);
  });
  if (!bytes) throw new UsageError(`${file} is over 64 MB. Split it into several files.`);
  return decodeInput(bytes, file);
}

function parseRecord(text: string, source: string): Job {
  const wrong = (problem: string) =>
    new UsageError(`${source}: ${problem}. Each line is one record: {"task": "…"} or {"task": "…", "agent": "NAME"}.`);
  let record: unknown;
  try {
    record = JSON.parse(text);
  } catch (error) {
    throw wrong(`this is not JSON (${messageOf(error)})`);
  }
  if (typeof record !== "object" || record === null || Array.isArray(record)) throw wrong("this is not an object");
  const { task, agent, ...others } = record as Record<string, unknown>;
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) throw wrong(`"${unknown}" is not a known key`);
  if (typeof task !== "string" || task.trim() === "") throw wrong('"task" must be a text that is not empty');
  if (agent === undefined || agent === null || agent === "") return { task };
  if (typeof agent !== "string") throw wrong('"agent" must be a name');
  return { task, agent: agent.trim() };
}
