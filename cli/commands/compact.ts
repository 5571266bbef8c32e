import type { Invocation } from "../program.ts";
import { send } from "../send.ts";

export default async function compact({ cwd, args }: Invocation<unknown, [string, string, string?]>) {
  const [run, agent, instructions] = args;
  const done = `Agent ${agent} is compacted before its next model request.`;
  await send(cwd, run, { action: "compact", agent, instructions }, done);
}
