import { printJson } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { withView } from "../stored.ts";

export default async function events({ cwd, args: [run], options }: Invocation<{ follow?: boolean }>) {
  await withView(cwd, run, async (view) => {
    if (!options.follow) return printJson(view.read());
    for await (const events of view.follow()) await printJson(events);
  });
}
