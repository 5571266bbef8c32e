import type { RunView } from "../orchestrator/runs/run-view.ts";
import { Runs } from "../orchestrator/runs/runs.ts";
import { warn } from "./output/print.ts";
import type { Invocation } from "./program.ts";

/** A command's folder and its `--config`, which together say whether there is a pool. */
export type Where = Pick<Invocation, "cwd" | "options">;

export const openService = ({ cwd, options: { config } }: Where, env = process.env) =>
  new Runs({ cwd, env, flags: { config }, warn });

/** Opens the run that a command's RUN argument names. */
export async function withRun<Result>(
  where: Where,
  reference: string | undefined,
  use: (view: RunView, runs: Runs) => Promise<Result>,
): Promise<Result> {
  const runs = openService(where);
  return runs.withView(await runs.find(reference), (view) => use(view, runs));
}
