import { parseDuration } from "../../orchestrator/settings/duration.ts";
import { type Control, confirm } from "../output/confirmations.ts";
import { tell } from "../output/print.ts";
import { verdictOf } from "../output/verdict.ts";
import type { Invocation } from "../program.ts";
import { openService, withRun } from "../service.ts";

export function steer({
  cwd,
  args: [run, agent, text],
  options: { followUp },
}: Invocation<{ followUp?: boolean }, [string, string, string]>) {
  return send(cwd, run, { action: "steer", agent, text, followUp });
}

export function interrupt({ cwd, args: [run, agent, text] }: Invocation<unknown, [string, string, string?]>) {
  return send(cwd, run, { action: "interrupt", agent, text });
}

export function pause({ cwd, args: [run, agent] }: Invocation<unknown, [string, string?]>) {
  return send(cwd, run, { action: "pause", agent });
}

export function unpause({ cwd, args: [run, agent] }: Invocation<unknown, [string, string?]>) {
  return send(cwd, run, { action: "unpause", agent });
}

export function answer({ cwd, args: [run, request, text] }: Invocation<unknown, [string, string, string]>) {
  return send(cwd, run, { action: "answer", request, text });
}

export function restart({
  cwd,
  args: [run, agent],
  options: { model },
}: Invocation<{ model?: string }, [string, string]>) {
  return send(cwd, run, { action: "restart", agent, model });
}

export function compact({ cwd, args: [run, agent, instructions] }: Invocation<unknown, [string, string, string?]>) {
  return send(cwd, run, { action: "compact", agent, instructions });
}

export function abort({ cwd, args: [run, agent] }: Invocation<unknown, [string, string?]>) {
  return send(cwd, run, { action: "abort", agent });
}

export async function suspend({ cwd, args: [reference], options: { grace } }: Invocation<{ grace?: string }>) {
  const graceMs = grace === undefined ? 0 : parseDuration(grace, "--grace");
  const runs = openService(cwd);
  const onAsked = () => graceMs > 0 && tell(`Waiting up to ${grace} for running requests and calls to finish.`);
  tell(verdictOf(await runs.suspend(await runs.find(reference), { graceMs, onAsked })));
}

function send(cwd: string, run: string, command: Control): Promise<void> {
  return withRun(cwd, run, async (view) => {
    const wasLive = view.isSupervised();
    await view.command(command);
    tell(confirm(view, command, wasLive));
  });
}
