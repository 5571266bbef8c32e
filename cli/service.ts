import type { RunView } from "../orchestrator/runs/run-view.ts";
import { Runs } from "../orchestrator/runs/runs.ts";
import { warn } from "./output/print.ts";

export const openService = (cwd: string, env = process.env, config?: string) =>
  new Runs({ cwd, env, flags: { config }, warn });

/** Opens the run that a command's RUN argument names. */
export async function withRun<Result>(
  cwd: string,
  reference: string | undefined,
  use: (view: RunView, runs: Runs) => Promise<Result>,
): Promise<Result> {
  const runs = openService(cwd);
  return runs.withView(await runs.find(reference), (view) => use(view, runs));
}
