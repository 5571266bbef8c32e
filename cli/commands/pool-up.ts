import { join } from "node:path";
import { runServers } from "../../orchestrator/runs/pool/set-up.ts";
import { userFolder } from "../../orchestrator/settings/paths.ts";
import { exitAfter, STOP_SIGNALS } from "../exit.ts";
import { printRegardless, tell } from "../output/print.ts";

export async function up() {
  const { env } = process;
  const stop = new AbortController();
  for (const signal of STOP_SIGNALS) {
    process.on(signal, () => {
      // The servers stop by themselves once this process is gone.
      if (stop.signal.aborted && signal === "SIGINT") process.exit(exitAfter(signal));
      stop.abort();
    });
  }
  await runServers({
    env,
    stop: stop.signal,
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
