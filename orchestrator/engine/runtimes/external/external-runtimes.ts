import { isToolEvent } from "../../../../protocol/command-hooks.ts";
import { carrierToEnv } from "../../../../protocol/trace-context.ts";
import { type Child, startGuard } from "../../../../system/child.ts";
import type { Settings } from "../../../settings/settings.ts";
import { Endings } from "../endings.ts";
import type { Runtime } from "../runtime.ts";
import type { Adapter } from "./adapter.ts";
import { JsonlProcess } from "./jsonl-process.ts";
import { watchProcess } from "./watch-process.ts";

const OWN_RULES =
  "An agent on another runtime follows that program's own settings. Brood applies Claude Code's rules, and hooks on tool calls and compactions, only to its own agents.";

/** The other programs that one run's agents run in. Each attempt has a process of its own. */
export class ExternalRuntimes {
  readonly #run: string;
  readonly #env: NodeJS.ProcessEnv;
  readonly #own: Runtime;
  readonly #guard: Child;
  readonly #endings = new Endings();

  constructor(run: string, { toolEnv, commandEnv = toolEnv }: Settings, own: Runtime) {
    const mark = `BROOD_EXTERNAL_${run}`;
    this.#run = run;
    this.#env = { ...commandEnv, [mark]: "1" };
    this.#own = own;
    this.#guard = startGuard(run, mark, toolEnv);
  }

  runtime(adapter: Adapter, command: string[], keysFor: (model?: string) => NodeJS.ProcessEnv): Pick<Runtime, "start"> {
    return {
      start: (context) => {
        const { assignment, supervision, external } = context;
        const { agent, cwd, baseFolder, trace, rules, hooks, variables } = assignment;
        if (
          rules.some(({ origin }) => origin === "claude") ||
          hooks.some(({ event }) => isToolEvent(event) || event === "PreCompact")
        )
          supervision.warn({ message: OWN_RULES }).catch(() => {});
        const line = [...command, ...adapter.arguments(context)];
        if (cwd !== baseFolder) {
          const message = `Agent ${agent} starts in ${cwd}, so its program looks for the project's settings from there.`;
          supervision.warn({ message }).catch(() => {});
        }
        const keys = keysFor(external.wantedModel?.name);
        const env = { ...this.#env, ...keys, ...variables, PWD: cwd, ...carrierToEnv(trace) };
        const program = new JsonlProcess(this.#run, line, { cwd, env });
        const worker = watchProcess(program, adapter, context, this.#own);
        return { ...worker, dismiss: (how) => this.#endings.track(worker.dismiss(how)) };
      },
    };
  }

  async close(): Promise<void> {
    await this.#endings.over();
    await this.#guard.end();
  }
}
