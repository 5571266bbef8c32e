import { execFile } from "node:child_process";
import { constants, openSync, rmSync, writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

/** For the last words of a filter that the shell does not wait for, as in `make > >(tee log)`. */
const LINGER_MS = 100;

interface Pipe {
  /** The descriptor to hand to a child, and then to close. */
  inlet: number;
  /** Passes on what has been written. Anything later is read and dropped, so that its writer neither blocks nor dies. */
  drain(): Promise<void>;
}

/**
 * One real pipe for a command's output and its errors, which keeps them in order. What Node calls a pipe is a socket,
 * and on Linux `echo > /dev/stderr` fails on a socket.
 */
export async function openPipe(onData: (bytes: Buffer) => void): Promise<Pipe> {
  const path = join(tmpdir(), `brood-${crypto.randomUUID()}.pipe`);
  await promisify(execFile)("mkfifo", ["-m", "600", path]);
  try {
    const outlet = new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
    const inlet = openSync(path, constants.O_WRONLY);
    const closed = new Promise((resolve) => outlet.on("close", resolve).on("error", resolve));
    outlet.on("data", onData);
    return {
      inlet,
      async drain() {
        // However late the timer fires, the turn after it reads what is waiting in the pipe.
        await Promise.race([closed, sleep(LINGER_MS).then(() => nextTurn())]);
        outlet.off("data", onData).resume().unref();
      },
    };
  } finally {
    rmSync(path, { force: true });
  }
}

/** A descriptor from which a child reads a text. It is a file's, since `< /dev/stdin` fails on a socket too. */
export function openInput(text: string): number {
  const path = join(tmpdir(), `brood-${crypto.randomUUID()}.input`);
  try {
    writeFileSync(path, text, { mode: 0o600, flag: "wx" });
    return openSync(path, constants.O_RDONLY);
  } finally {
    rmSync(path, { force: true });
  }
}
