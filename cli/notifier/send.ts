import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { oneLine } from "../../dashboard/text.ts";
import type { Notice, Recipient } from "../../protocol/notice.ts";
import { redact, type Secrets } from "../../protocol/secrets.ts";
import { describeExitStatus } from "../../system/child.ts";
import { sendOnce } from "../../system/http.ts";
import { endProcesses, identify } from "../../system/processes.ts";
import { retryAfterMs } from "../../system/retry-after.ts";

const MAX_OUTPUT_CHARACTERS = 16_000;
const MAX_QUOTED_CHARACTERS = 300;
const OUTPUT_MS = 100;
const NOT_FOUND = 127;
const MAY_PASS = [408, 425, 429];

/** `why` finishes a sentence that begins with the recipient's name. */
export type Refusal = { why: string; isFinal?: boolean; waitMs?: number };

const TOO_SLOW: Refusal = { why: "did not finish in time." };

interface Surroundings {
  cwd: string;
  secrets: Secrets;
  signal: AbortSignal;
}

/** One try. It resolves to undefined once the notice is delivered, and never rejects. */
export async function send(recipient: Recipient, notice: Notice, where: Surroundings): Promise<Refusal | undefined> {
  const json = JSON.stringify(notice);
  try {
    return await ("url" in recipient ? post(recipient.url, json, where) : run(recipient.command, json, where));
  } catch (error) {
    // Only its code: the message of a failed request names the address.
    const { code = "an error" } = error as NodeJS.ErrnoException;
    return where.signal.aborted
      ? TOO_SLOW
      : { why: `could not be ${"url" in recipient ? "reached" : "run"} (${code}).` };
  }
}

async function post(url: string, body: string, { signal }: Surroundings): Promise<Refusal | undefined> {
  const headers = { "content-type": "application/json", "user-agent": "Brood" };
  const response = await sendOnce({ url: new URL(url), headers, body, keepAlive: false, signal });
  response.destroy();
  const { statusCode: status = 0 } = response;
  if (status >= 200 && status < 300) return undefined;
  const hint = status < 400 ? " A redirect is not followed: give the address that it leads to." : "";
  return {
    why: `answered with status ${status}.${hint}`,
    isFinal: status < 500 && !MAY_PASS.includes(status),
    waitMs: retryAfterMs(response.headers["retry-after"]),
  };
}

async function run(
  command: string,
  json: string,
  { cwd, secrets, signal }: Surroundings,
): Promise<Refusal | undefined> {
  const shell = spawn("bash", ["-c", command], { cwd, detached: true, stdio: ["pipe", "ignore", "pipe"] });
  const known = shell.pid === undefined ? undefined : identify(shell.pid);
  let output = "";
  shell.stderr.setEncoding("utf8").on("data", (text) => {
    if (output.length < MAX_OUTPUT_CHARACTERS) output += text;
  });
  const isRead = new Promise((resolve) => shell.stderr.on("close", resolve));
  shell.stdin.on("error", () => {}).end(`${json}\n`);
  try {
    // What it leaves running, such as a dialog, is its own affair.
    const [status, killedBy] = await once(shell, "exit", { signal });
    if (status === 0) return undefined;
    await Promise.race([isRead, sleep(OUTPUT_MS)]);
    const said = oneLine(redact(output, secrets), MAX_QUOTED_CHARACTERS);
    return {
      why: `${describeExitStatus(status, killedBy)}${said ? `: ${said}` : "."}`,
      isFinal: status === NOT_FOUND,
    };
  } catch (error) {
    if (known) await endProcesses({ known: [known] }).catch(() => shell.kill("SIGKILL"));
    throw error;
  }
}
