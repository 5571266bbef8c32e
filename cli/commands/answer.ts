import { UsageError } from "../../system/errors.ts";
import type { Invocation } from "../program.ts";
import { send } from "../send.ts";

export default async function answer({
  cwd,
  args: [run, request, text],
}: Invocation<unknown, [string, string, string]>) {
  if (process.env.BROOD_RUN) {
    throw new UsageError(
      "Only a person may answer a request, and BROOD_RUN says that this is an agent's command. Use your own terminal.",
    );
  }
  await send(cwd, run, { action: "answer", request, text }, `Request ${request} is answered.`);
}
