import { randomBytes } from "node:crypto";
import { addAbortListener, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import ms from "ms";
import { endOf, fits, MAX_BYTES, withNotice } from "../../../protocol/result-limit.ts";
import { redact, type Secrets } from "../../../protocol/secrets.ts";
import { Child, startGuard } from "../../../system/child.ts";
import { Countdown } from "../../../system/countdown.ts";
import { UsageError } from "../../../system/errors.ts";
import { findProcesses, marksOf, markVariable } from "../../../system/processes.ts";
import { TerminalText } from "../../../system/text/terminal-text.ts";

const MAX_COMMAND_BYTES = 100_000;
const MAX_COMMAND_MS = 60 * 60_000;
/** More than is shown, so that a secret which this cuts in two is not. */
const MAX_KEPT_CHARACTERS = 4 * MAX_BYTES;
/** For the last of its output, which something that it has left running may hold open. */
const LINGER_MS = 200;
const CUT = "[Only the end of the output is shown.]";

export interface CommandOptions {
  /** Stops it, with all that it has started. */
  signal?: AbortSignal;
  /** Gets each piece as it comes, with its terminal codes. */
  onOutput?(text: string): void;
}

/** `ending` follows "The command". `forModel` tells the lead of all this. */
export async function runCommand(
  command: string,
  { cwd, env, secrets, signal, onOutput }: CommandOptions & { cwd: string; env: NodeJS.ProcessEnv; secrets: Secrets },
): Promise<{ output: string; ending: string; forModel: string }> {
  if (command.trim() === "") throw new UsageError("There is no command after the !. Type one, as in: !git status");
  if (Buffer.byteLength(command) > MAX_COMMAND_BYTES || command.includes("\0"))
    throw new UsageError("The command is over 100 KB, or is not text. Put it in a script, and run that.");
  const mark = randomBytes(6).toString("hex");
  const guard = startGuard(randomBytes(6).toString("hex"), markVariable(mark), env);
  const line = ["bash", "-c", 'exec bash -c "$1" 2>&1', "bash", command];
  const child = new Child(mark, line, { cwd, env: { ...env, PWD: cwd }, stdio: ["ignore", "pipe", "pipe"] });
  const terminal = new TerminalText();
  let kept = "";
  const stdout = child.process.stdout?.setEncoding("utf8").on("data", (text: string) => {
    kept = (kept + terminal.write(text)).slice(-MAX_KEPT_CHARACTERS);
    onOutput?.(text);
  });
  const drained = stdout && once(stdout, "close").catch(() => {});
  const stopped = Promise.withResolvers<string>();
  const clock = new Countdown(MAX_COMMAND_MS, () => stopped.resolve(`was stopped after ${ms(MAX_COMMAND_MS)}`));
  using _ = signal && addAbortListener(signal, () => stopped.resolve("was stopped"));
  let ending: string;
  try {
    const exited = child.exited.then(async (how) => {
      await Promise.race([drained, sleep(LINGER_MS)]);
      const hasLeftSome = findProcesses({ ...marksOf(mark), known: [] }).length > 0;
      return hasLeftSome ? `${how}, and what it left running was stopped` : how;
    });
    ending = await Promise.race([exited, stopped.promise]);
  } finally {
    clock.stop();
    await child.end().finally(() => guard.kill());
  }
  const whole = redact((kept + terminal.end()).toWellFormed(), secrets);
  const output = (fits(whole) ? whole : withNotice(endOf(whole, CUT), CUT)).trimEnd();
  const shown = `<command>\n${redact(command, secrets)}\n</command>\n<output>\n${output}\n</output>`;
  return { output, ending, forModel: `I ran a command myself, which ${ending}.\n${shown}` };
}
