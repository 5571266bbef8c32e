import { CommanderError } from "commander";
import { messageOf, UsageError } from "../protocol/errors.ts";
import { addCommands } from "./commands.ts";
import { EXIT } from "./exit.ts";
import { flush, ReaderLeft, tell } from "./output.ts";
import { createProgram } from "./program.ts";

try {
  await addCommands(createProgram()).parseAsync();
} catch (error) {
  process.exitCode = explain(error);
}
await flush();
// A workflow's timer or an exporter's socket must not keep a finished command alive.
process.exit();

function explain(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.succeeded : EXIT.wrongCall;
  if (error instanceof ReaderLeft) return EXIT.succeeded;
  const isBug = error instanceof TypeError || error instanceof ReferenceError;
  tell(`brood: ${isBug ? error.stack : messageOf(error)}`);
  return error instanceof UsageError ? EXIT.wrongCall : EXIT.failed;
}
