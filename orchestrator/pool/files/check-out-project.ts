import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Database } from "../database.ts";
import type { SentProject } from "./sent-project.ts";

export async function checkOutProject(
  _database: Database,
  _project: SentProject,
  { folder }: { folder: string; cache: string; env: NodeJS.ProcessEnv },
) {
  const root = join(folder, "project");
  mkdirSync(join(root, ".brood"), { recursive: true });
  return { root, project: root, cwd: root };
}
