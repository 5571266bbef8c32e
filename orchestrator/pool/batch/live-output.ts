import type { LiveOutput } from "../../../protocol/control.ts";
import { IS_HELD } from "../run-row.ts";
import type { Sql } from "../sql.ts";

const LIST_MS = 1000;

/** What all the slices of a batch are streaming. `ask` gets it of one. */
export async function gatherOutput(
  sql: Sql,
  id: string,
  ask: (key: string) => Promise<LiveOutput>,
): Promise<LiveOutput> {
  const statement = `SELECT key FROM brood.runs WHERE batch = $1 AND ${IS_HELD}`;
  const held = await sql.query<{ key: string }>(statement, [id], LIST_MS).catch(() => []);
  const all = await Promise.all(held.map(({ key }) => ask(key)));
  const joined = (part: keyof LiveOutput) => Object.assign({}, ...all.map((output) => output[part]));
  const short = all.flatMap(({ shortage }) => shortage ?? []);
  const shortage = {
    freeMb: Math.min(...short.map(({ freeMb }) => freeMb)),
    agents: short.flatMap(({ agents }) => agents),
  };
  return {
    agents: joined("agents"),
    tails: joined("tails"),
    jobs: joined("jobs"),
    ...(short.length > 0 && { shortage }),
  };
}
