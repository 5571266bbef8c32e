import { parseDuration } from "../../orchestrator/settings/duration.ts";
import type { Command } from "../../protocol/control.ts";
import { tell } from "../output/print.ts";
import { verdictOf } from "../output/verdict.ts";
import type { Invocation } from "../program.ts";
import { openService, withRun } from "../service.ts";

export function steer({
  cwd,
  args,
  options: { followUp },
}: Invocation<{ followUp?: boolean }, [string, string, string]>) {
  const [run, agent, text] = args;
  const when = followUp ? "when it would otherwise end" : "before its next model request";
  return send(cwd, run, { action: "steer", agent, text, followUp }, `Agent ${agent} gets the message ${when}.`);
}

export function answer({ cwd, args: [run, request, text] }: Invocation<unknown, [string, string, string]>) {
  return send(cwd, run, { action: "answer", request, text }, `Request ${request} is answered.`);
}

export function restart({
  cwd,
  args: [run, agent],
  options: { model },
}: Invocation<{ model?: string }, [string, string]>) {
  return send(cwd, run, { action: "restart", agent, model }, `Agent ${agent} restarts${model ? ` on ${model}` : ""}.`);
}

export function compact({ cwd, args: [run, agent, instructions] }: Invocation<unknown, [string, string, string?]>) {
  const done = `Agent ${agent} is compacted before its next model request.`;
  return send(cwd, run, { action: "compact", agent, instructions }, done);
}

export function abort({ cwd, args: [run, agent] }: Invocation<unknown, [string, string?]>) {
  const done = agent === undefined ? "The run is aborted." : `Agent ${agent} and all below it are aborted.`;
  return send(cwd, run, { action: "abort", agent }, done);
}

export async function suspend({ cwd, args: [reference], options: { grace } }: Invocation<{ grace?: string }>) {
  const graceMs = grace === undefined ? 0 : parseDuration(grace, "--grace");
  const runs = openService(cwd);
  const onAsked = () => graceMs > 0 && tell(`Waiting up to ${grace} for running requests and calls to finish.`);
  tell(verdictOf(await runs.suspend(await runs.find(reference), { graceMs, onAsked })));
}

/** Resolves once the command is in the run's journal, and says so in the words of `done`. */
function send(cwd: string, run: string, command: Command, done: string): Promise<void> {
  return withRun(cwd, run, async (view) => {
    const isLive = view.isSupervised();
    await view.command(command);
    const isDue = isLive || (command.action === "abort" && command.agent === undefined);
    tell(isDue ? done : `${done} The run is not live. To go on: brood resume ${view.id}`);
  });
}
