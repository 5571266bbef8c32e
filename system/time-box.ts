import { UsageError } from "./errors.ts";

let box: { context: { work?: () => unknown }; script: import("node:vm").Script } | undefined;

/** Runs work that never yields, such as a regular expression, and throws in its midst after `ms`. */
export function timeBox<Result>(ms: number, work: () => Result, ifLate?: string): Result {
  // Loaded here, because most processes never need it.
  const vm = process.getBuiltinModule("node:vm");
  box ??= { context: vm.createContext(), script: new vm.Script("work()") };
  box.context.work = work;
  try {
    return box.script.runInContext(box.context, { timeout: ms });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new UsageError(
      ifLate ?? `it takes over ${ms / 1000} s; the usual cause is a \`pattern\` with a repeat inside a repeat`,
    );
  } finally {
    box.context.work = undefined;
  }
}
