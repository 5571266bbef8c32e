import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { poolOf, readOutline, type ServiceContext } from "./context.ts";

// What went wrong around a run and has not been made good since. A warning in the journal could not be taken back, so
// each is a sentence in a file of its own.

/** Spans that a later export sends, spans that only `brood trace` does, or a refused resume of the start with that span. */
type Setback = "unsent-spans" | "rejected-spans" | `resume-${string}`;

/** With no `text` it is made good. It never rejects: whoever notes one also says it. */
export async function noteSetback({ store }: ServiceContext, id: string, name: Setback, text?: string): Promise<void> {
  try {
    const { setbacks: folder } = await store.pathsOf(id);
    rmSync(join(folder, name), { force: true }); // The folder's time then shows any change.
    if (!text) return;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(join(folder, name), text);
  } catch {}
}

/** A sentence for each, and for each recipient that has missed a notice. */
export async function describeSetbacks(context: ServiceContext, id: string): Promise<string[]> {
  const { setbacks: folder, notices } = await context.store.pathsOf(id);
  const sentences: string[] = [];
  for (const name of existsSync(folder) ? readdirSync(folder).sort() : []) {
    if (name.startsWith("resume-")) {
      const { started, resumeCancelled } = await readOutline(context, id);
      if (resumeCancelled || name !== `resume-${started.span}`) continue;
    }
    sentences.push(await readFile(join(folder, name), "utf8").catch(() => ""));
  }
  if (existsSync(notices))
    sentences.push(...new (await import("./notify/notice-log.ts")).NoticeLog(notices).describeUndelivered());
  const pool = await poolOf(context, id);
  if (pool) sentences.push(...(await (await import("./pool/batch-setbacks.ts")).describeSliceSetbacks(pool, id)));
  return sentences.filter(Boolean);
}
