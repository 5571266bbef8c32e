import { plural } from "../../dashboard/text.ts";
import { exportStored } from "../../tracing/export.ts";
import { print, tell } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { withView } from "../stored.ts";

export default async function trace({ cwd, args: [run] }: Invocation) {
  await withView(cwd, run, async (view) => {
    const { spans, traceId } = await exportStored(view, process.env);
    await print(`Exported ${plural(spans, "span")} of run ${view.id} as trace ${traceId}`);
    if (view.isSupervised()) tell("The run is still going, so its open spans were left out.");
  });
}
