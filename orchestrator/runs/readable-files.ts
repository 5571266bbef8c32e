import { resolve } from "node:path";
import { readable } from "../../protocol/rules/verdict.ts";
import type { RunState } from "../../state/state.ts";
import { loadSettings } from "../settings/load.ts";
import type { ServiceContext } from "./context.ts";

/** For each path from the project folder: whether the run's rules let a model read it. */
export async function findReadable(context: ServiceContext, state: RunState, paths: string[]): Promise<boolean[]> {
  if (paths.length === 0) return [];
  const { cwd, project, rules } = await findRules(context, state);
  return paths.map((path) => resolve(project, path)).map(readable(rules, { cwd, project }));
}

async function findRules(context: ServiceContext, state: RunState) {
  if (state.pool) return (await import("./pool/sent-settings.ts")).findRestrictions(context, state);
  const { cwd, project, flags } = state.started;
  return { cwd, project, rules: (await loadSettings({ cwd, flags, env: context.env })).rules };
}
