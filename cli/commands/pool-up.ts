import { join } from "node:path";
import { runServers } from "../../orchestrator/runs/pool/set-up.ts";
import { userFolder } from "../../orchestrator/settings/paths.ts";
import { printRegardless, tell } from "../output/print.ts";
import { stopOnSignals } from "../signals.ts";

export async function up() {
  const { env } = process;
  // The servers stop by themselves once this process is gone.
  const stop = stopOnSignals();
  await runServers({
    env,
    stop,
    async onReady({ temporal, database, folder }) {
      tell(
        `Put these settings in ${join(userFolder(env), "config.yaml")}, or in a file for --config. They hold a password.\n`,
      );
      await printRegardless(`pool:\n  temporal: ${temporal}\n  database: ${database}`);
      tell(
        [
          "\nTemporal's development server has no login: any user of this computer can reach it, and stop or repeat the pool's work.",
          `Both servers are up, with their data in ${folder}. Ctrl-C stops them.`,
          "Next, in another terminal: brood pool work",
        ].join("\n"),
      );
    },
  });
  tell("Both servers are stopped. Their data stays.");
}
