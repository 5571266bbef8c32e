import { type Command, InvalidArgumentError } from "commander";
import { EFFORTS } from "../../protocol/effort.ts";
import type { Flags } from "../../protocol/plan.ts";
import { splitList } from "../../system/text/split-list.ts";

/** A flag that was not given is absent, which is how a resumed run knows to keep its own. */
export type RunOptions = Omit<Flags, "schema"> & { schema?: string; json?: boolean; detach?: boolean; pool?: boolean };

/** The flags of every command that starts or continues a run. */
export function withRunFlags(command: Command): Command {
  return withSettingFlags(command)
    .option("--worktree", "let each top-level agent work in a git worktree, and not in your files")
    .option("--verify <command>", "a command that must exit 0 before a top-level agent may succeed", commandLine)
    .option("--schema <file>", "a JSON Schema that a top-level agent's answer must fit")
    .option("--name <name>", "a label, which stands for the newest run that has it")
    .option("--max-failures <n>", "suspend a batch once this many of its tasks have failed", wholeNumber)
    .option("--json", "print the events in place of the answer")
    .option("--detach", "print the run's id and leave it running in the background")
    .option("--pool", "run it on a machine of the pool")
    .option("--keep-alive", "detach, and resume by itself when the supervisor dies or an outage suspends the run")
    .option("--no-keep-alive", "turn that off for a run that has it");
}

/** The flags that are the last layer of settings. */
export function withSettingFlags(command: Command): Command {
  return command
    .option("--model <model>", "provider/id, or an alias")
    .option("--effort <level>", `how hard the model thinks: ${EFFORTS.join(", ")}`)
    .option("--agent <name>", "the agent that gets the task")
    .option("--tools <list>", "the only tools that any agent may use, such as read,grep,bash", splitList)
    .option("--read-only", "let no agent change a file or run a command")
    .option("--sandbox", "confine what tools can write and reach")
    .option("--concurrency <n>", "how many agents work at once", wholeNumber)
    .option("--max-cost <usd>", "suspend the run once it has cost this much", dollars)
    .option("--max-tokens <n>", "suspend the run once it has used this many tokens", wholeNumber)
    .option("--timeout <duration>", "suspend the run after this long, such as 90s or 2h");
}

export function wholeNumber(text: string): number {
  const number = Number(text);
  if (!Number.isSafeInteger(number) || number < 1) throw new InvalidArgumentError("Give a whole number from 1 up.");
  return number;
}

/** 0 is before the first event. */
export const seqNumber = (text: string) => (text === "0" ? 0 : wholeNumber(text));

export function portNumber(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError("Give a port from 0 to 65535.");
  return Number(text);
}

export function commandLine(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError('Give a command, such as "npm test".');
  return text;
}

function dollars(text: string): number {
  const amount = Number(text);
  if (!Number.isFinite(amount) || amount <= 0) throw new InvalidArgumentError("Give an amount above 0, such as 2.50.");
  return amount;
}
