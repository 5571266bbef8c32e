import type { Invocation } from "../program.ts";
import { send } from "../send.ts";

export default async function restart({
  cwd,
  args: [run, agent],
  options,
}: Invocation<{ model?: string }, [string, string]>) {
  const { model } = options;
  await send(cwd, run, { action: "restart", agent, model }, `Agent ${agent} restarts${model ? ` on ${model}` : ""}.`);
}
