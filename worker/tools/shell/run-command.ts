import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync } from "node:fs";
import type { CommandEnd } from "../../../protocol/supervision.ts";
import { messageOf } from "../../../system/errors.ts";
import type { CallContext } from "../tool.ts";
import { unlessAborted } from "../unless-aborted.ts";
import { openInput, openPipe } from "./pipe.ts";
import { newMark, ProcessGroup, withLimitMark } from "./process-group.ts";

export type CommandContext = Pick<
  CallContext,
  "cwd" | "env" | "mark" | "signal" | "confinement" | "own" | "noteCommandEnd"
>;

interface Options {
  input?: string;
  onError?: (bytes: Buffer) => void;
  /** Gets the shell, and the mark of what that starts. */
  onStart?: (running: CommandEnd["left"]) => void;
}

/** Returns when the shell has exited and all that it wrote has been passed on: with the reason, if it failed. */
export async function runCommand(
  command: string,
  call: CommandContext,
  onOutput: (bytes: Buffer) => void,
  { input, onError, onStart }: Options = {},
): Promise<string | undefined> {
  const [program, ...args] = withLimitMark(await unlessAborted(call.confinement.shell(command), call.signal), call);
  const pipes = await Promise.all([onOutput, onError].flatMap((onData) => (onData ? openPipe(onData) : [])));
  const descriptors = pipes.map(({ inlet }) => inlet);
  const [output, errors = output] = descriptors;
  try {
    const mark = newMark();
    let shell: ChildProcess;
    try {
      const source = input === undefined ? "ignore" : openInput(input);
      if (source !== "ignore") descriptors.push(source);
      call.signal.throwIfAborted();
      const env = { ...call.env, [mark]: "1" };
      shell = spawn(program, args, { cwd: call.cwd, env, detached: true, stdio: [source, output, errors] });
      if (shell.pid === undefined) throw (await once(shell, "error"))[0];
    } catch (error) {
      throw new Error(`The command did not start: ${whyNotStarted(error, call.cwd)}`);
    } finally {
      for (const descriptor of descriptors) closeSync(descriptor);
    }
    const group = new ProcessGroup(shell.pid, mark, call);
    onStart?.(group.atStart);
    return await waitFor(shell, group, call);
  } finally {
    await Promise.all(pipes.map((pipe) => pipe.drain()));
  }
}

async function waitFor(shell: ChildProcess, group: ProcessGroup, call: CommandContext): Promise<string | undefined> {
  try {
    await unlessAborted(once(shell, "exit"), call.signal);
  } catch (reason) {
    await group.end();
    return `Stopped, with all that it started: ${messageOf(reason)}`;
  } finally {
    call.noteCommandEnd({
      exitStatus: call.signal.aborted ? undefined : (shell.exitCode ?? undefined),
      left: group.ownSurvivors(),
    });
  }
  if (shell.signalCode) return `Killed by ${shell.signalCode}`;
  return shell.exitCode === 0 ? undefined : `Exit status ${shell.exitCode}`;
}

function whyNotStarted(error: unknown, cwd: string): string {
  if ((error as NodeJS.ErrnoException).code === "E2BIG") return "it is too long. Write it to a file and run that.";
  // Node reports a missing folder as a missing program.
  return existsSync(cwd) ? messageOf(error) : `the working folder ${cwd} no longer exists.`;
}
