import { cpSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { scriptedModel } from "../../library/scripted-model.ts";
import type { RunView, SupervisedRun } from "../../orchestrator/runs/run-view.ts";
import { storeFolder } from "../../orchestrator/settings/paths.ts";
import { openService } from "../service.ts";
import { faultsIn } from "./faults.ts";
import { AGENTS, scriptWith, TASK } from "./script.ts";

/** Slow enough to be watched. */
const WORD_DELAY_MS = 60;

/** Lays out the sample project and serves the script. The run is stored as one of `project`'s. */
export async function prepareDemo(project: string) {
  const view = Promise.withResolvers<RunView>();
  const model = await scriptedModel(scriptWith(faultsIn(view.promise)), { wordDelayMs: WORD_DELAY_MS });
  const settings = { ...model.settings, agents: AGENTS, timeouts: { modelSilence: "3s" } };

  const home = mkdtempSync(join(tmpdir(), "brood-demo-"));
  const cwd = join(home, "shop");
  cpSync(new URL("shop", import.meta.url), cwd, { recursive: true });
  // Makes it a project folder, so that no settings are looked for above it.
  mkdirSync(join(cwd, ".brood"));

  return {
    async start(interactive: boolean): Promise<SupervisedRun> {
      const runs = openService({ cwd, options: {} }, environmentIn(home));
      const plan = { kind: "task", task: TASK } as const;
      const run = await runs.start({ kind: "new", plan, cwd, project, interactive, flags: { settings } });
      view.resolve(run.view);
      return run;
    },
    removeFolder: () => rmSync(home, { recursive: true, force: true }),
  };
}

/** None of the user's settings or keys. Only where runs are stored, and where traces go. */
function environmentIn(home: string): NodeJS.ProcessEnv {
  const tracing = Object.entries(process.env).filter(([name]) => /^(OTEL_|TRACEPARENT$|TRACESTATE$)/.test(name));
  return {
    ...Object.fromEntries(tracing),
    HOME: home,
    BROOD_HOME: storeFolder(process.env),
    PATH: [dirname(process.execPath), process.env.PATH].join(delimiter),
  };
}
