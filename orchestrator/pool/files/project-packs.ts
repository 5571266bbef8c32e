import { randomBytes } from "node:crypto";
import { UsageError } from "../../../system/errors.ts";
import type { Git } from "../../workspace/git.ts";
import type { Sql } from "../sql.ts";
import { chunksOf, objectIdOf, writePack } from "./chunks.ts";

// The packs of the projects that were sent. Runs of one lineage share them.

const OBJECTS_PER_STATEMENT = 20_000;
/** Each is one more download and one more place for git to look. What only further packs have is sent again. */
const MAX_PACKS = 32;
/** How long a pack that has no run is left to its sender. */
const WANTED = "now() + interval '1 hour'";

/** Sees that the pool has the objects on these lines of `rev-list`. Resolves to the packs that hold them. */
export async function sendObjects(sql: Sql, git: Git, order: { lineage: string; lines: string[]; scratch: string }) {
  const { lineage, lines, scratch } = order;
  const held = new Map<string, string[]>();
  for (const ids of inGroups(lines)) {
    const rows = await sql.query<{ pack: string; ids: string }>(
      `SELECT pack, string_agg(encode(object, 'hex'), ' ') AS ids FROM brood.pack_objects JOIN brood.packs ON id = pack
       WHERE object IN (SELECT decode(unnest(string_to_array($1, ' ')), 'hex')) AND lineage = $2 AND chunks IS NOT NULL
       GROUP BY pack`,
      [ids, lineage],
    );
    for (const { pack, ids } of rows) held.set(pack, (held.get(pack) ?? []).concat(ids.split(" ")));
  }
  const lacking = new Map(lines.map((line) => [objectIdOf(line), line]));
  const packs: string[] = [];
  for (const [pack, ids] of [...held].sort(([, a], [, b]) => b.length - a.length)) {
    if (packs.length === MAX_PACKS - 1 || !ids.some((id) => lacking.has(id))) continue;
    if (
      (await sql.query(`UPDATE brood.packs SET wanted_until = ${WANTED} WHERE id = $1 RETURNING id`, [pack])).length ===
      0
    )
      continue;
    packs.push(pack);
    for (const id of ids) lacking.delete(id);
  }
  if (lacking.size === 0) return packs;
  const rest = [...lacking.values()];
  return [...packs, await upload(sql, lineage, await writePack(git, rest, scratch), rest)];
}

async function upload(sql: Sql, lineage: string, file: string, lines: string[]): Promise<string> {
  const pack = randomBytes(20).toString("hex");
  await sql.query(`INSERT INTO brood.packs (id, lineage, wanted_until) VALUES ($1, $2, ${WANTED})`, [pack, lineage]);
  let chunks = 0;
  for await (const chunk of chunksOf(file))
    await sql.query("INSERT INTO brood.pack_chunks VALUES ($1, $2, $3)", [pack, chunks++, chunk]);
  for (const ids of inGroups(lines))
    await sql.query("INSERT INTO brood.pack_objects SELECT decode(unnest(string_to_array($1, ' ')), 'hex'), $2", [
      ids,
      pack,
    ]);
  await sql.query(`UPDATE brood.packs SET chunks = $2, wanted_until = ${WANTED} WHERE id = $1`, [pack, chunks]);
  return pack;
}

function* inGroups(lines: string[]): Generator<string> {
  for (let start = 0; start < lines.length; start += OBJECTS_PER_STATEMENT)
    yield lines
      .slice(start, start + OBJECTS_PER_STATEMENT)
      .map(objectIdOf)
      .join(" ");
}

/** For the transaction that makes the run's row. From then on no prune removes its packs. */
export async function keepProject(sql: Sql, key: string, { packs }: { packs: string[] }): Promise<void> {
  const kept = await sql.query(
    `WITH locked AS (SELECT id FROM brood.packs WHERE id = ANY($2) ORDER BY id FOR NO KEY UPDATE),
     found AS (UPDATE brood.packs SET wanted_until = NULL WHERE id IN (TABLE locked) RETURNING id)
     INSERT INTO brood.run_packs SELECT $1, id FROM found RETURNING pack`,
    [key, packs],
  );
  if (kept.length < packs.length)
    throw new UsageError("A prune removed some of the project's files as they were being sent. Send the run again.");
}

/** Removes those that no run needs, and those of senders that died. */
export async function prunePacks(sql: Sql): Promise<void> {
  const isUnused = "NOT EXISTS (SELECT FROM brood.run_packs WHERE pack = id) AND coalesce(wanted_until < now(), true)";
  for (const { id } of await sql.query<{ id: string }>(`SELECT id FROM brood.packs WHERE ${isUnused}`))
    await sql.query(`DELETE FROM brood.packs WHERE id = $1 AND ${isUnused}`, [id]).catch((error) => {
      // A run has just taken it.
      if (!/^23(001|503)$/.test(error.cause?.code)) throw error;
    });
}
