import { fstatSync, readSync } from "node:fs";
import { Socket } from "node:net";
import { MAX_TASK_BYTES } from "../../protocol/plan.ts";

// Standard input beside a task with no `-` is not part of the task, and must not be dropped without a word.

const hasWords = (bytes: Buffer) => bytes.toString().trim() !== "";

/** Opening `process.stdin` also makes a read of a pipe return at once. */
const isPipe = () => process.stdin instanceof Socket && !process.stdin.isTTY;

/** Never waits. It takes all that is there, so that a shell's `while read` loop is not left with half a line. */
export function lookAtInput(): "data" | "silent" | "none" {
  try {
    if (!isPipe() && !fstatSync(0).isFile()) return "none";
    const bytes = Buffer.allocUnsafe(MAX_TASK_BYTES);
    return hasWords(bytes.subarray(0, readSync(0, bytes))) ? "data" : "none";
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EAGAIN" ? "silent" : "none"; // Or it is not open for reading.
  }
}

/** A slow program's pipe cannot be told from a silent one until it speaks. */
export function onLateInput(listener: () => void): void {
  if (!isPipe()) return;
  process.stdin.on("error", () => {});
  process.stdin.on("data", (bytes: Buffer) => {
    if (!hasWords(bytes)) return;
    process.stdin.pause();
    listener();
  });
}
