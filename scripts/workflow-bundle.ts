import { hash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/**
 * The pool's workflows as Temporal's worker takes them. Made at each start of a machine, they would cost it seconds and
 * 100 MB. They cost a build as much, so the result is kept. The source imports no other file of Brood's.
 */
export async function bundleWorkflows(root: string): Promise<string> {
  const workflowsPath = join(root, "orchestrator/pool/workflows.ts");
  const inputs = [workflowsPath, join(root, "node_modules/@temporalio/workflow/package.json"), import.meta.filename];
  const digest = hash("sha256", inputs.map((path) => readFileSync(path, "utf8")).join());
  const kept = join(root, "node_modules/.cache/workflows", digest);
  if (!existsSync(kept)) {
    const { bundleWorkflowCode, DefaultLogger } = await import("@temporalio/worker");
    const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger("ERROR") });
    mkdirSync(dirname(kept), { recursive: true });
    writeFileSync(`${kept}.${process.pid}`, code);
    renameSync(`${kept}.${process.pid}`, kept);
  }
  return readFileSync(kept, "utf8");
}
