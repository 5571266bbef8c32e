import { once } from "node:events";
import { messageOf, UsageError } from "../../system/errors.ts";
import type { Receipt } from "../detach.ts";
import { exitFor } from "../exit.ts";
import { type Order, start } from "../order.ts";
import { catchSignals } from "../signals.ts";

/** The far side of `--detach`: takes an order from its parent, says how the start went, and sees the run to its end. */
export default async function supervise() {
  if (!process.send) throw new UsageError("Only Brood itself starts this command. Use brood run --detach.");
  const signals = catchSignals();
  const [order] = (await once(process, "message")) as [Order];
  const run = await start(order, true).catch((error) => report({ error: messageOf(error), status: exitFor(error) }));
  if (!run) return;
  signals.suspend(run);

  const warnings = [...run.view.read({ after: run.after })].filter((event) => event.type === "warning");
  await report({ run: run.view.id, warnings: warnings.map(({ message }) => message) });
  await Promise.allSettled([run.outcome, run.exported]);
}

/** A parent that has gone is no reason to stop, so a failure to send is ignored. */
function report(receipt: Receipt): Promise<undefined> {
  return new Promise((resolve) => process.send?.(receipt, () => resolve(undefined)));
}
