import { parseDuration } from "../../orchestrator/settings/duration.ts";
import { type Control, confirm } from "../output/confirmations.ts";
import { tell } from "../output/print.ts";
import { verdictOf } from "../output/verdict.ts";
import type { Invocation } from "../program.ts";
import { openService, type Where, withRun } from "../service.ts";

export function steer(invocation: Invocation<{ followUp?: boolean }, [string, string, string]>) {
  const {
    args: [run, agent, text],
    options: { followUp },
  } = invocation;
  return send(invocation, run, { action: "steer", agent, text, followUp });
}

export function interrupt(invocation: Invocation<unknown, [string, string, string?]>) {
  const [run, agent, text] = invocation.args;
  return send(invocation, run, { action: "interrupt", agent, text });
}

export function pause(invocation: Invocation<unknown, [string, string?]>) {
  const [run, agent] = invocation.args;
  return send(invocation, run, { action: "pause", agent });
}

export function unpause(invocation: Invocation<unknown, [string, string?]>) {
  const [run, agent] = invocation.args;
  return send(invocation, run, { action: "unpause", agent });
}

export function answer(invocation: Invocation<unknown, [string, string, string]>) {
  const [run, request, text] = invocation.args;
  return send(invocation, run, { action: "answer", request, text });
}

export function restart(invocation: Invocation<{ model?: string }, [string, string]>) {
  const {
    args: [run, agent],
    options: { model },
  } = invocation;
  return send(invocation, run, { action: "restart", agent, model });
}

export function compact(invocation: Invocation<unknown, [string, string, string?]>) {
  const [run, agent, instructions] = invocation.args;
  return send(invocation, run, { action: "compact", agent, instructions });
}

export function abort(invocation: Invocation<unknown, [string, string?]>) {
  const [run, agent] = invocation.args;
  return send(invocation, run, { action: "abort", agent });
}

export async function suspend(invocation: Invocation<{ grace?: string }>) {
  const {
    args: [reference],
    options: { grace },
  } = invocation;
  const graceMs = grace === undefined ? 0 : parseDuration(grace, "--grace");
  const runs = openService(invocation);
  const onAsked = () => graceMs > 0 && tell(`Waiting up to ${grace} for running requests and calls to finish.`);
  tell(verdictOf(await runs.suspend(await runs.find(reference), { graceMs, onAsked })));
}

function send(where: Where, run: string, command: Control): Promise<void> {
  return withRun(where, run, async (view) => {
    const wasLive = view.isSupervised();
    await view.command(command);
    tell(confirm(view, command, wasLive));
  });
}
