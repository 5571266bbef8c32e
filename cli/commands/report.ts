import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { reportOf } from "../../dashboard/report/page.ts";
import { UsageError } from "../../system/errors.ts";
import { tell, write } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { withView } from "../stored.ts";

export default async function report({ cwd, args: [run], options }: Invocation<{ output: string }>) {
  await withView(cwd, run, async (view) => {
    const pieces = reportOf(view);
    if (options.output === "-") {
      for (const piece of pieces) await write(piece);
      return;
    }
    const file = resolve(cwd, options.output);
    await writeFile(file, pieces).catch((error: NodeJS.ErrnoException) => {
      if (error.syscall !== "open") throw error;
      throw new UsageError(`Cannot write ${file} (${error.code}). Give -o a file in a folder that you can write to.`);
    });
    tell(`Wrote the report of run ${view.id} to ${file}`);
  });
}
