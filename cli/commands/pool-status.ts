import { oneLine, plural } from "../../dashboard/text.ts";
import type { PoolRun, PoolStatus } from "../../orchestrator/runs/pool/service.ts";
import { EXIT } from "../exit.ts";
import { print, printJson, tell } from "../output/print.ts";
import { table } from "../output/table.ts";
import type { Invocation } from "../program.ts";
import { openService } from "../service.ts";

export async function status(invocation: Invocation<{ json?: boolean }>) {
  const found = await (await openService(invocation).pool()).status();
  if (invocation.options.json) await printJson([found]);
  else await print(`${describeMachines(found)}\n\n${describeQueue(found)}`);
  if (!found.temporalError) return EXIT.succeeded;
  tell(`brood: ${found.temporalError}\nUntil it can, no run starts or moves.`);
  return EXIT.wrongCall;
}

function describeMachines({ machines }: PoolStatus): string {
  if (machines.length === 0) return "No machine is up. To add one: brood pool work";
  const rows = machines.flatMap(({ name, isUp, queue, version = "", slots, runs }) => {
    const busy = runs.reduce((sum, { slices = 1 }) => sum + slices, 0);
    const [first = "", ...rest] = runs.map(label);
    const load = isUp ? `${busy} of ${slots}` : "stopping or silent";
    return [[name, queue, version, load, first], ...rest.map((run) => ["", "", "", "", run])];
  });
  return table([["MACHINE", "QUEUE", "VERSION", "BUSY", "RUNS"], ...rows]);
}

function describeQueue({ queued }: PoolStatus): string {
  if (queued.length === 0) return "Nothing is queued.";
  const groups = Array.from(
    Map.groupBy(queued, ({ reason }) => reason),
    ([reason, alike]) => [...alike.map((run) => `  ${label(run)}`), reason.replace(/^/gm, "    ")].join("\n"),
  );
  return ["Queued:", ...groups].join("\n");
}

function label({ run, name, slices }: Omit<PoolRun, "run"> & { run: string | null }): string {
  return [run ?? "the schedule", name && oneLine(name), slices && `(${plural(slices, "slice")})`]
    .filter(Boolean)
    .join(" ");
}
