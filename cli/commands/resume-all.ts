import type { ResumeAllRequest } from "../../orchestrator/runs/keep-alive/resume-all.ts";
import { EXIT } from "../exit.ts";
import { printRegardless, tell, warn } from "../output/print.ts";
import { openService, type Where } from "../service.ts";

export async function resumeAll(where: Where, request: ResumeAllRequest): Promise<number> {
  let [found, failed] = [0, 0];
  for await (const result of openService(where).resumeAll(request)) {
    const { run } = result;
    found++;
    if ("error" in result) {
      failed++;
      tell(`brood: Run ${run} was not resumed. ${result.error}`);
    } else if ("left" in result) {
      tell(`Run ${run} stays suspended. ${result.left.replace(/\.$/, "")}. To go on: brood resume ${run}`);
    } else {
      for (const warning of result.warnings) warn(`run ${run}: ${warning}`);
      await printRegardless(run);
    }
  }
  if (found === 0) tell("There is no run to resume.");
  return failed === 0 ? EXIT.succeeded : EXIT.failed;
}
