import { withView as withOpenView } from "../library/reading.ts";
import type { RunView } from "../orchestrator/runs/run-view.ts";
import { storeFolder } from "../orchestrator/settings/paths.ts";
import { projectFolder } from "../orchestrator/settings/project.ts";
import { findRun, type StoredRun } from "../orchestrator/store/folders.ts";

/** The run that a command's RUN argument names. */
export function storedRun(cwd: string, reference = "last"): StoredRun {
  return findRun(storeFolder(process.env), reference, projectFolder(cwd));
}

export async function withView<Result>(
  cwd: string,
  reference: string | undefined,
  use: (view: RunView) => Promise<Result>,
): Promise<Result> {
  return withOpenView(storedRun(cwd, reference), use);
}
