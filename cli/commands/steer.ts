import type { Invocation } from "../program.ts";
import { send } from "../send.ts";

export default async function steer({
  cwd,
  args,
  options,
}: Invocation<{ followUp?: boolean }, [string, string, string]>) {
  const [run, agent, text] = args;
  const { followUp } = options;
  const when = followUp ? "when it would otherwise end" : "before its next model request";
  await send(cwd, run, { action: "steer", agent, text, followUp }, `Agent ${agent} gets the message ${when}.`);
}
