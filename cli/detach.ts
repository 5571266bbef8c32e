import { spawn } from "node:child_process";
import { EXIT } from "./exit.ts";
import { print, tell } from "./output/print.ts";

/** All that a detached supervisor says to the command that started it. */
export type Receipt = { run: string; warnings: string[] } | { error: string; status: number };

/** Hands an order to `brood supervise` in a session of its own, which no terminal's signals reach. */
export async function detach(order: object): Promise<number> {
  // It holds none of the caller's streams, or `$(brood run --detach …)` would wait for the whole run.
  const supervisor = spawn(process.execPath, [...process.argv.slice(1, 2), "supervise"], {
    detached: true,
    stdio: ["ignore", "ignore", "ignore", "ipc"],
  });
  const receipt = await new Promise<Receipt>((resolve, reject) => {
    supervisor.once("message", resolve).on("error", reject);
    supervisor.once("close", (status, signal) => {
      reject(new Error(`The supervisor ended (${signal ?? status}) as it started. Run without --detach to see why.`));
    });
    supervisor.send(order);
  });
  if ("error" in receipt) {
    tell(`brood: ${receipt.error}`);
    return receipt.status;
  }

  for (const warning of receipt.warnings) tell(`warning: ${warning}`);
  await print(receipt.run);
  if (process.stdout.isTTY) tell(`The run goes on in the background. Look in with: brood watch ${receipt.run}`);
  return EXIT.succeeded;
}
