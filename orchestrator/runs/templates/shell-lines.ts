import { randomBytes } from "node:crypto";
import { mkdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { redact } from "../../../protocol/secrets.ts";
import type { ShellLine } from "../../../protocol/shell-lines.ts";
import { messageOf, UsageError } from "../../../system/errors.ts";
import { clipLine } from "../../../system/text/clip.ts";
import { frozenFiles } from "../../engine/agent/assignment.ts";
import { storeFolder } from "../../settings/paths.ts";
import type { AgentDefinition } from "../../settings/settings.ts";
import { checkSandbox } from "../check-sandbox.ts";
import { HelperWorker } from "../helper-worker.ts";
import type { PromptCall } from "./call.ts";

const MAX_LINES = 100;
const MAX_LINE_MS = 120_000;
/** The worker stops a line itself. This much more is for a worker that hangs. */
const GRACE_MS = 30_000;

/** The output of each line. A worker runs them, since it has the rules for commands and the sandbox. */
export async function runLines(lines: ShellLine[], lead: AgentDefinition, call: PromptCall): Promise<string[]> {
  const { cwd, env, prompt, settings, signal, warn } = call;
  const { project, commandEnv, secrets, toolEnv } = settings;
  if (lines.length > MAX_LINES) throw new UsageError(`It has over ${MAX_LINES} shell lines. Join some in a script.`);
  if (settings.sandbox) await checkSandbox(env);
  const data = prompt.variables.CLAUDE_PLUGIN_DATA;
  if (data) await mkdir(data, { recursive: true, mode: 0o700 });
  const timeoutMs = Math.min(lead.timeouts.tool ?? MAX_LINE_MS, MAX_LINE_MS);
  const rules = [...settings.rules, lead.rules ?? []].flat();
  const request = { lines, cwd, project, commandEnv, secrets, timeoutMs, rules, variables: prompt.variables };
  const run = randomBytes(6).toString("hex");
  const scratch = join(tmpdir(), `brood-sandbox-${run}`);
  const worker = new HelperWorker(run, toolEnv);
  const stop = () => void worker.end();
  signal?.addEventListener("abort", stop);
  try {
    signal?.throwIfAborted();
    const outputs = await worker.ask(lines.length * timeoutMs + GRACE_MS, (peer) =>
      peer.rpc("shellLines", { ...request, run, scratch, sandbox: sandboxOf(call) }),
    );
    for (const { written } of lines.filter((_, index) => outputs[index]?.isCut))
      warn(`The output of \`${clipLine(written, 200)}\` is too long, so the task has only its start and its end.`);
    return outputs.map(({ text }) => text);
  } catch (error) {
    throw new UsageError(redact(messageOf(error), secrets));
  } finally {
    signal?.removeEventListener("abort", stop);
    await worker.end();
    await rm(scratch, { recursive: true, force: true });
  }
}

function sandboxOf({ settings, flags, env, workflow }: PromptCall) {
  const { sandbox, project } = settings;
  const frozen = [...frozenFiles(settings, { started: { flags } }), ...(workflow ? [workflow] : [])];
  return sandbox && { ...sandbox, write: [project, ...sandbox.write], hidden: [storeFolder(env)], frozen };
}
