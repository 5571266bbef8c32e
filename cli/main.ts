import { CommanderError } from "commander";
import { messageOf } from "../system/errors.ts";
import { limitHeapGrowth } from "../system/heap.ts";
import { withConverseFlags } from "./commands/converse-flags.ts";
import { addCommands } from "./commands/definitions.ts";
import { EXIT, exitFor } from "./exit.ts";
import { checkArguments } from "./input/read.ts";
import { canDrawOn, flush, ReaderLeft, tell } from "./output/print.ts";
import { createProgram } from "./program.ts";

limitHeapGrowth();
try {
  const args = process.argv.slice(2);
  checkArguments(args);
  await addCommands(createProgram()).parseAsync(isAlone(args) ? ["converse", ...args] : args, { from: "user" });
} catch (error) {
  process.exitCode = explain(error);
}
await flush();
// A workflow's timer or an exporter's socket must not keep a finished command alive.
process.exit();

/** Whether a person has typed `brood` with no command. One who asks for an earlier conversation hears why it cannot open. */
function isAlone(args: string[]): boolean {
  const reopeningAt = args.findIndex((arg) => /^(-c|--continue|--resume(=.*)?)$/.test(arg));
  if (reopeningAt === 0) return true;
  if (reopeningAt < 0 && !(process.stdin.isTTY && canDrawOn(process.stderr))) return false;
  const { operands, unknown } = withConverseFlags(createProgram()).parseOptions(args);
  return operands.length + unknown.length === 0;
}

function explain(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.succeeded : EXIT.wrongCall;
  if (error instanceof ReaderLeft) return EXIT.succeeded;
  const isBug = error instanceof TypeError || error instanceof ReferenceError;
  tell(`brood: ${isBug ? error.stack : messageOf(error)}`);
  return exitFor(error);
}
