import type { Call } from "../program.ts";
import { send } from "../send.ts";

export default async function restart({
  cwd,
  args: [run, agent],
  options,
}: Call<{ model?: string }, [string, string]>) {
  const { model } = options;
  await send(cwd, run, { action: "restart", agent, model }, `Agent ${agent} restarts${model ? ` on ${model}` : ""}.`);
}
