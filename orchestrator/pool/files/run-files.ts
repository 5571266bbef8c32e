import type { Event } from "../../../protocol/events.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import type { Database } from "../database.ts";

export class RunFiles {
  // biome-ignore lint/complexity/noUselessConstructor: it has nothing to store yet
  constructor(_database: Database, _key: string, _epoch: number) {}

  async save(_events: Event[], _writer: RunWriter): Promise<void> {}
}
