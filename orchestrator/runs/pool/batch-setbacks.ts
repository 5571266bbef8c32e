import type { Pool } from "../../pool/pool.ts";
import { NoticeLog } from "../notify/notice-log.ts";

// Each slice of a batch sends its own spans and notices, and keeps its own record of those that did not arrive.

const MAX_FILES = 1000;
const MAX_SENTENCES = 5;

const OF_SLICES = "run IN (SELECT key FROM brood.runs WHERE batch = $1 AND is_delivered)";

export async function describeSliceSetbacks({ database }: Pool, id: string): Promise<string[]> {
  const files = await database.query<{ path: string; content: Buffer }>(
    `SELECT path, content FROM brood.side_files WHERE ${OF_SLICES} AND (path = 'notices' OR path LIKE 'setbacks/%')
      ORDER BY path DESC, run LIMIT ${MAX_FILES}`,
    [id],
  );
  const sentences = files.flatMap(({ path, content }) =>
    path === "notices" ? new NoticeLog("", String(content)).describeUndelivered() : String(content),
  );
  const all = [...new Set(sentences)].map((sentence) => `In a slice of the batch: ${sentence}`);
  const more = all.length - MAX_SENTENCES;
  return more > 0 ? [...all.slice(0, MAX_SENTENCES), `${more} more such things went wrong in its slices.`] : all;
}

/** Once the whole trace has been sent again. */
export async function forgetUnsentSpans({ database }: Pool, id: string): Promise<void> {
  await database.query(`DELETE FROM brood.side_files WHERE ${OF_SLICES} AND path LIKE 'setbacks/%-spans'`, [id]);
}
