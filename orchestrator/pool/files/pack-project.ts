import type { Database } from "../database.ts";

export async function packProject(_database: Database, _from: { cwd: string; env: NodeJS.ProcessEnv }) {
  return { project: {}, travels: (_path: string) => false, warnings: ["The project's files stay behind."] };
}
