import { messageOf } from "../../system/errors.ts";
import type { PoolSettings } from "../settings/pool.ts";
import { Database } from "./database.ts";
import { loadPg, loadTemporalClient, loadTemporalWorker } from "./peers.ts";
import { connectTemporal } from "./temporal.ts";

interface Finding {
  level: "ok" | "warning" | "fault";
  text: string;
}

const find = (look: () => Promise<string>, level: Finding["level"] = "fault"): Promise<Finding> =>
  look().then(
    (text) => ({ level: "ok", text }),
    (error) => ({ level, text: messageOf(error) }),
  );

/** Looks at each of a pool's parts, whatever is wrong with another. */
export async function checkPool(settings: PoolSettings, env: NodeJS.ProcessEnv) {
  const client = await find(() => Promise.all([loadPg(), loadTemporalClient()]).then(() => ""));
  if (client.level !== "ok") {
    const unchecked: Finding = { level: "warning", text: "Not checked until the packages are installed." };
    return { packages: client, database: unchecked, temporal: unchecked };
  }
  const machine = await find(() => loadTemporalWorker().then(() => "its packages are installed"), "warning");
  const packages =
    machine.level === "ok"
      ? machine
      : { ...machine, text: `Runs can be sent, but \`pool work\` cannot start. ${machine.text}` };
  const [database, temporal] = await Promise.all([
    find(async () => {
      const opened = await Database.open(settings.database);
      await opened.close();
      return `${opened.address} answers`;
    }),
    checkTemporal({ settings, env }),
  ]);
  return { packages, database, temporal };
}

export const checkTemporal = (reach: Parameters<typeof connectTemporal>[0]) =>
  find(async () => {
    await (await connectTemporal(reach)).close();
    return `${reach.settings.temporal} answers`;
  });
