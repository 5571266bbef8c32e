import { readFileSync } from "node:fs";
import { messageOf, UsageError } from "../../system/errors.ts";
import { clipLine } from "../../system/text/clip.ts";
import { lacksTools, MAY_GUARD } from "../settings/extensions.ts";
import type { Settings } from "../settings/settings.ts";
import { HelperWorker } from "./helper-worker.ts";

/** The worker gives up on an extension sooner, and names it. This is for one that never lets the worker run. */
const CHECK_MS = 40_000;
const RUN = "check";

const WITHOUT_PI =
  "To go without it, turn it off with `pi config`, or put `importFrom: [claude]` in your own settings.";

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

type Checked = Pick<Settings, "extensions" | "guardingExtensions" | "hasInputHook">;

/**
 * Loads the extensions once in a worker of their own, and resolves to
 * those that a run has to load. `warn` is told of each part that it goes without.
 */
export async function checkExtensions(
  settings: Settings,
  cwd: string,
  warn: (message: string) => void,
): Promise<Checked> {
  const worker = new HelperWorker(RUN, settings.toolEnv);
  const checked: Checked = { extensions: [], guardingExtensions: [] };
  try {
    for (const extension of settings.extensions) {
      const { path, isPis } = extension;
      const trial = worker.ask(CHECK_MS, (peer) => peer.rpc("check", { run: RUN, cwd, extension: path }));
      const facts = await trial.catch((error) => {
        const reason = messageOf(error);
        if (!isPis) throw new UsageError(`The extension ${path} does not load: ${reason}\n\n${SHAPE}`);
        if (worker.isGone || mayGuard(path, reason))
          throw new UsageError(`Pi's extension ${path} may be a guard, and does not load: ${reason} ${WITHOUT_PI}`);
        warn(`Pi's extension ${path} is off, since it does not load here: ${clipLine(reason, 300)}`);
      });
      if (!facts) continue;
      const { hooks, hasTools, off } = facts;
      if (off.length > 0) warn(`These parts of the extension ${path} work only in Pi, and are off: ${off.join(", ")}.`);
      if (hasTools && lacksTools(extension, settings))
        warn(
          `The tools of Pi's extension ${path} are off, since they would run outside the sandbox. To have them, name it in Brood's settings.`,
        );
      if (hasTools || hooks.length > 0 || !isPis) checked.extensions.push(extension);
      if (hooks.includes("tool_call")) checked.guardingExtensions.push(extension);
      checked.hasInputHook ||= hooks.includes("input");
    }
    return checked;
  } finally {
    await worker.end();
  }
}

/** One that replaces a built-in tool may do so to narrow it. One that has more files cannot be told by its first. */
function mayGuard(path: string, reason: string): boolean {
  const code = readFileSync(path, "utf8");
  return MAY_GUARD.test(code) || /\bfrom\s*["']\./.test(code) || reason.includes("There is already a tool");
}
