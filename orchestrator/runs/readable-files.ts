import { resolve } from "node:path";
import type { RunState } from "../../state/state.ts";
import { Countdown } from "../../system/countdown.ts";
import { spawnWorker } from "../engine/runtimes/own.ts";
import { loadSettings } from "../settings/load.ts";

const ANSWER_MS = 60_000;

/** For each path from the project folder: whether the run's rules let a model read it. Only a worker can judge that. */
export async function findReadable({ started }: RunState, paths: string[], env: NodeJS.ProcessEnv): Promise<boolean[]> {
  if (paths.length === 0) return [];
  const { cwd, project, flags } = started;
  const { rules, toolEnv } = await loadSettings({ cwd, flags, env });
  const { child, peer } = spawnWorker("check", toolEnv);
  const clock = new Countdown(ANSWER_MS, () => peer.close());
  try {
    return await peer.rpc("mayRead", { rules, cwd, project, paths: paths.map((path) => resolve(project, path)) });
  } finally {
    clock.stop();
    peer.close();
    await child.end();
  }
}
