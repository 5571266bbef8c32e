import type { Sql } from "../sql.ts";
import type { SentProject } from "./sent-project.ts";

export async function keepProject(_sql: Sql, _key: string, _project: SentProject): Promise<void> {}
