import { resolve } from "node:path";
import { realPath } from "../../../system/real-path.ts";
import { surveyProject } from "../../pool/files/pack-project.ts";
import { readWorkflowCode } from "../../pool/files/workflow-code.ts";
import type { Sent } from "../../pool/sent.ts";

/** A resume loads a workflow afresh, so that a bug in it can be fixed. Only the folder that sent it has its file. */
export async function resendWorkflow({ plan, sender, workflowCode }: Sent, isHome: boolean, env: NodeJS.ProcessEnv) {
  if (plan.kind !== "workflow") return { warnings: [] };
  const file = resolve(realPath(sender.cwd), plan.file);
  const project = isHome ? await surveyProject({ cwd: sender.cwd, env }) : undefined;
  if (project?.travels(file))
    return { workflowCode: await readWorkflowCode(project.root, file, project.travels), warnings: [] };
  const why = isHome
    ? "it is gone, or git ignores it"
    : `only a resume in ${sender.project} on ${sender.host} reads it`;
  return { workflowCode, warnings: [`The workflow ${plan.file} runs as it was last sent: ${why}.`] };
}
