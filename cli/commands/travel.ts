import { resolve } from "node:path";
import { UsageError } from "../../system/errors.ts";
import { print, tell, warn } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { openService } from "../service.ts";

export async function exportRun(invocation: Invocation<{ output: string; withSecrets?: boolean }>) {
  const {
    args: [reference],
    options,
  } = invocation;
  if (options.output === "-") throw new UsageError("An export is not written to standard output. Give -o a file.");
  const runs = openService(invocation);
  const [id, file] = [await runs.find(reference), resolve(options.output)];
  for (const note of await runs.export(id, { file, withSecrets: options.withSecrets })) warn(note);
  tell(`Wrote run ${id} to ${file}. In another checkout: brood import FILE`);
}

export async function importRun(invocation: Invocation<unknown, [string]>) {
  const [file] = invocation.args;
  const { run, original, wasKeptAlive } = await openService(invocation).import(resolve(file));
  await print(run);
  if (run !== original) tell(`This store has run ${original} already, so the copy is run ${run}.`);
  if (wasKeptAlive) tell("The run had --keep-alive, which an import leaves out. A resume can give it again.");
  tell(
    `Your files are as they were. To see its work: brood diff ${run}   To see what is left to do: brood status ${run}`,
  );
}
