import type { SupervisedRun } from "../orchestrator/runs/start.ts";
import type { StoredRun } from "../orchestrator/store/folders.ts";
import type { Flags, Plan } from "../protocol/plan.ts";

/** A start as plain data, so that it can be handed to a detached supervisor. */
export type Order = { flags: Flags } & (
  | { kind: "launch"; plan: Plan; cwd: string }
  | { kind: "resume"; run: StoredRun; message?: string }
  | { kind: "fork"; run: StoredRun; at: number; message?: string }
);

/** Resolves to the command's exit status. */
export async function carryOut(order: Order, { json, detach }: { json?: boolean; detach?: boolean }): Promise<number> {
  if (detach) return (await import("./detach.ts")).detach(order);
  return (await import("./foreground.ts")).foreground((interactive) => start(order, interactive), { json });
}

export async function start(order: Order, interactive: boolean): Promise<SupervisedRun> {
  const { launch, relaunch, fork } = await import("../orchestrator/runs/start.ts");
  const how = { flags: order.flags, env: process.env, interactive };
  switch (order.kind) {
    case "launch":
      return launch(order.plan, { ...how, cwd: order.cwd });
    case "resume":
      return relaunch(order.run, { ...how, message: order.message });
    case "fork":
      return fork(order.run, { ...how, at: order.at, message: order.message });
  }
}
