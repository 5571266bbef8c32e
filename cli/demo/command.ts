import { projectFolder } from "../../orchestrator/settings/project.ts";
import { EXIT } from "../exit.ts";
import { foreground } from "../foreground.ts";
import { tell } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { prepareDemo } from "./demo.ts";

export async function demo({ cwd, options }: Invocation<{ json?: boolean }>) {
  const { start, removeFolder } = await prepareDemo(projectFolder(cwd));
  process.on("exit", removeFolder);
  tell("In this demo only the model is scripted. The processes, the tools, the bug and the journal are real.");
  const status = await foreground(start, options);
  tell(status === EXIT.succeeded ? nextSteps() : "But a demo's model and folder go when it stops: start a new one.");
  return status;
}

function nextSteps(): string {
  const brood = process.env.npm_package_name === "brood" ? "npm start --" : "brood";
  return `
Two things went wrong on purpose, and no work was lost or done twice:
  1.2 scout   its model went silent. Brood noticed, and asked again.
  1.4 fixer   its process was killed just after its edit. A new one went on from there.

Try next:
  ${brood} watch                 go through this run in the dashboard
  ${brood} show last 1.4         read the fixer's conversation
  ${brood} report -o run.html    see the run as a page, with a timeline
  ${brood} trace                 send it to Jaeger, with OTEL_EXPORTER_OTLP_ENDPOINT set
  ${brood} run "YOUR TASK"       do real work, with ANTHROPIC_API_KEY or OPENAI_API_KEY set`;
}
