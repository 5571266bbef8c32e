import { mkdir, mkdtemp } from "node:fs/promises";
import { join } from "node:path";
import { removeFolder } from "../../../system/remove-folder.ts";
import { RunWriter } from "../../store/run-writer.ts";
import { claimForPerson, outwaitDeadCommand } from "../claims.ts";
import type { Database } from "../database.ts";
import { Hold } from "../hold.ts";
import { Replica } from "../replica.ts";

/** Holds a slice for a moment, with a replica below `folder` that lasts as long. Resolves to false if another has it. */
export async function withSlice(
  { database, folder }: { database: Database; folder: string },
  key: string,
  work: (writer: RunWriter) => unknown,
): Promise<boolean> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await outwaitDeadCommand(database, key);
  const claim = await claimForPerson(database, key);
  if (!claim) return false;
  const hold = new Hold(database, claim);
  const root = await mkdtemp(join(folder, "slice-"));
  try {
    const replica = await Replica.fetch(database, key, root);
    const writer = await RunWriter.replicate(replica.run, hold);
    try {
      await work(writer);
    } finally {
      await writer.close();
    }
    return true;
  } finally {
    await hold.release();
    await removeFolder(root);
  }
}
