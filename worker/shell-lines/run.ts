import { join } from "node:path";
import ms from "ms";
import { parse } from "unbash";
import { redact } from "../../protocol/secrets.ts";
import type { ShellLine, ShellLines, ShellOutput } from "../../protocol/shell-lines.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import type { KnownProcess } from "../../system/processes.ts";
import { clipLine, clipMiddle } from "../../system/text/clip.ts";
import { asShown } from "../../system/text/terminal-text.ts";
import { commandEnvOf } from "../command-env.ts";
import { judge } from "../rules/judge.ts";
import { textOf } from "../rules/shell-words.ts";
import { withoutGitOptions } from "../rules/wrappers.ts";
import { type CommandContext, runCommand } from "../tools/shell/run-command.ts";
import { UNCONFINED } from "../tools/tool.ts";
import { commandOf } from "./quote.ts";

const MAX_CHARACTERS = 100_000;
const MAX_FAILURE_CHARACTERS = 4000;
/** A line that prints more is stopped. */
const MAX_BYTES = 64_000_000;
/** For these, status 1 is an answer: no match, or a difference. */
const COMPARISON = /^([ef]?grep|rg|find|diff|test|\[|git (diff|grep))( |$)/;

type Context = Pick<CommandContext, "confinement" | "own">;

/** Runs a template's shell lines in their order, and none unless the rules allow them all. */
export async function runShellLines(request: ShellLines, own: (command: KnownProcess) => void): Promise<ShellOutput[]> {
  const { cwd, scratch, sandbox } = request;
  const allowed = await inTurn(request.lines, "cannot run", async (line) => ({
    ...line,
    command: await allowedCommand(line, request),
  }));
  const where = { cwd, runFolder: scratch, outputFolder: join(scratch, "output"), frozen: sandbox?.frozen };
  const confined = sandbox && (await (await import("../sandbox.ts")).confine(sandbox, where));
  try {
    const context = { confinement: confined ?? UNCONFINED, own };
    return await inTurn(allowed, "failed", ({ command }) => outputOf(command, request, context));
  } finally {
    await confined?.close();
  }
}

async function inTurn<Line extends ShellLine, Result>(
  lines: Line[],
  how: string,
  act: (line: Line) => Promise<Result>,
) {
  const results: Result[] = [];
  for (const line of lines) {
    const result = await act(line).catch((error) => {
      throw new UsageError(`The shell line \`${clipLine(line.written, 200)}\` ${how}. ${messageOf(error)}`);
    });
    results.push(result);
  }
  return results;
}

async function allowedCommand(line: ShellLine, request: ShellLines): Promise<string> {
  const command = commandOf(line);
  const judgement = await judge(request.rules, { tool: "bash", args: { command } }, request);
  if (judgement.verdict === "allow") return command;
  const advice = judgement.verdict === "ask" ? " Nobody is asked before a run begins." : "";
  throw new UsageError(judgement.reason + advice);
}

async function outputOf(command: string, request: ShellLines, context: Context): Promise<ShellOutput> {
  const { run, cwd, variables, secrets, timeoutMs } = request;
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(new Error(`it took over ${ms(timeoutMs)}`)), timeoutMs);
  const chunks: Buffer[] = [];
  let bytes = 0;
  let status: number | undefined;
  const call: CommandContext = {
    ...context,
    cwd,
    mark: run,
    env: { ...commandEnvOf(request), PWD: cwd, ...variables },
    signal: stop.signal,
    noteCommandEnd: ({ exitStatus }) => {
      status = exitStatus;
    },
  };
  const failure = await runCommand(command, call, (chunk) => {
    bytes += chunk.length;
    if (bytes <= MAX_BYTES) chunks.push(chunk);
    else stop.abort();
  }).finally(() => clearTimeout(timer));
  if (bytes > MAX_BYTES) throw new UsageError(`It printed over ${MAX_BYTES / 1e6} MB.`);
  // Blanked before it is cut, or half a secret would stay.
  const text = redact(asShown(Buffer.concat(chunks).toString()), secrets)
    .replaceAll("\0", "")
    .trimEnd();
  if (failure && !(status === 1 && endsInComparison(command)))
    throw new UsageError(`${failure}${text ? `:\n${clipMiddle(text, MAX_FAILURE_CHARACTERS)}` : "."}`);
  return { text: clipMiddle(text, MAX_CHARACTERS), isCut: text.length > MAX_CHARACTERS };
}

function endsInComparison(command: string): boolean {
  let last = parse(command).commands.at(-1)?.command;
  while (last?.type === "AndOr" || last?.type === "Pipeline") last = last.commands.at(-1);
  if (last?.type !== "Command" || !last.name) return false;
  return COMPARISON.test(withoutGitOptions([last.name, ...last.args].map((word) => textOf(word))).join(" "));
}
