import ms from "ms";
import { Countdown } from "../../system/countdown.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { ChannelClosed } from "../../system/rpc.ts";
import { spawnWorker } from "../engine/runtimes/own.ts";
import type { Settings } from "../settings/settings.ts";

/** The worker gives up on an extension sooner, and names it. This is for one that never lets the worker run. */
const CHECK_MS = 40_000;
/** There is no run yet, so this stands in for its id in the mark of the worker's processes. */
const RUN = "check";

const SHAPE = `An extension that works:

  import { Type } from "typebox";
  import type { ExtensionAPI } from "brood";

  export default function (brood: ExtensionAPI) {
    brood.registerTool({
      name: "shout",
      description: "Repeats a text in capitals",
      parameters: Type.Object({ text: Type.String() }),
      async execute(_toolCallId, { text }) {
        return { content: [{ type: "text", text: text.toUpperCase() }] };
      },
    });
  }`;

/**
 * Loads the extensions once in a worker of their own, so that a user's code never runs in the supervisor. Resolves to the
 * first that has a `tool_call` hook.
 */
export async function checkExtensions({ extensions, toolEnv }: Settings, cwd: string): Promise<string | undefined> {
  const { child, peer } = spawnWorker(RUN, toolEnv);
  const late = Promise.withResolvers<never>();
  const clock = new Countdown(CHECK_MS, () => late.reject(new Error(`The module did not finish in ${ms(CHECK_MS)}.`)));
  let guard: string | undefined;
  try {
    for (const extension of extensions) {
      clock.reset();
      const { guardsCalls } = await Promise.race([peer.rpc("check", { run: RUN, cwd, extension }), late.promise]).catch(
        async (error) => {
          const reason = error instanceof ChannelClosed ? await child.describeExit() : messageOf(error);
          throw new UsageError(`The extension ${extension} does not load: ${reason}\n\n${SHAPE}`);
        },
      );
      if (guardsCalls) guard ??= extension;
    }
    return guard;
  } finally {
    clock.stop();
    peer.close();
    await child.end();
  }
}
