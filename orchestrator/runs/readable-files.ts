import { resolve } from "node:path";
import { readable } from "../../protocol/rules/verdict.ts";
import type { RunState } from "../../state/state.ts";
import { loadSettings } from "../settings/load.ts";

/** For each path from the project folder: whether the run's rules let a model read it. */
export async function findReadable({ started }: RunState, paths: string[], env: NodeJS.ProcessEnv): Promise<boolean[]> {
  if (paths.length === 0) return [];
  const { cwd, project, flags } = started;
  const { rules } = await loadSettings({ cwd, flags, env });
  return paths.map((path) => resolve(project, path)).map(readable(rules, { cwd, project }));
}
