import type { Call } from "./program.ts";
import { send } from "./send.ts";

export default async function abort({ cwd, args: [run, agent] }: Call<unknown, [string, string?]>) {
  const done = agent === undefined ? "The run is aborted." : `Agent ${agent} and all below it are aborted.`;
  await send(cwd, run, { action: "abort", agent }, done);
}
