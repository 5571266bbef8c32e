import {
  firstMatch,
  type HookEventName,
  type HookVerdict,
  haltOf,
  hookFailure,
  type Moment,
} from "../../protocol/command-hooks.ts";
import { Failed } from "../../protocol/failure.ts";
import { clipLine } from "../../system/text/clip.ts";
import type { Hooks } from "../hooks.ts";
import { type HookHost, HookRunner } from "./runner.ts";
import { ToolHooks } from "./tool-hooks.ts";

/** Adds the command hooks to those of the extensions. They come second, and so judge a call as it would run. */
export function withCommandHooks(extensions: Hooks, host: HookHost): Hooks {
  const { assignment, supervisor } = host;
  const runner = new HookRunner(host);
  const tools = new ToolHooks(host, runner);

  /** `names` are what a matcher is held against. Without any, the event has no matcher. */
  async function runAll(event: HookEventName, fields: object, names?: string[]): Promise<HookVerdict> {
    const outputs: (HookVerdict & { unchecked?: string })[] = [];
    for (const hook of assignment.hooks.filter((hook) => hook.event === event)) {
      if (names && !firstMatch(hook.matcher, names)) continue;
      const output = await runner.run(hook, fields);
      const unchecked = output.broken && `The ${event} hook of ${hook.source} failed: ${output.broken}`;
      outputs.push({ ...output, unchecked });
    }
    const all = (texts: (string | undefined)[]) => texts.filter(Boolean).join("\n\n") || undefined;
    const [blocked, context, halted, unchecked] = (["blocked", "context", "halted", "unchecked"] as const).map((key) =>
      all(outputs.map((output) => output[key])),
    );
    if (event === "UserPromptSubmit") return { context, halted, blocked: all([blocked, unchecked]) };
    // The model cannot fix a check that does not run, and without the check the work has not succeeded.
    if (event.endsWith("Stop") && unchecked)
      throw new Failed(hookFailure(`${unchecked}\nFix it, or give it "async": true if it checks nothing.`));
    if (event.endsWith("Stop")) return { halted, blocked: all([blocked, context]) };
    if (blocked) supervisor.warn(`A ${event} hook objects, which cannot hold the agent up: ${clipLine(blocked, 300)}`);
    return { context, halted };
  }

  function at(moment: Moment): Promise<HookVerdict> {
    const { isChild, names: types } = assignment;
    switch (moment.kind) {
      case "start":
        return isChild
          ? runAll("SubagentStart", {}, types)
          : runAll("SessionStart", { source: moment.reason }, [moment.reason]);
      case "prompt":
        return runAll("UserPromptSubmit", { prompt: moment.text });
      case "stop": {
        const fields = { stop_hook_active: moment.isRepeated, last_assistant_message: moment.answer };
        return isChild ? runAll("SubagentStop", fields, types) : runAll("Stop", fields);
      }
    }
  }

  return {
    ...extensions,
    filtersResults: extensions.filtersResults || tools.filtersOutput,
    async beforeCall(call, span) {
      const { input } = await extensions.beforeCall(call, span);
      return tools.before({ ...call, input }, span);
    },
    afterCall: async (call, result, span) => tools.after(call, await extensions.afterCall(call, result, span), span),
    async beforeCompaction(conversation, step) {
      const plan = await extensions.beforeCompaction(conversation, step);
      const trigger = step.isManual ? "manual" : "auto";
      const fields = { trigger, custom_instructions: step.instructions ?? "" };
      const { context, halted } = await runAll("PreCompact", fields, [trigger]);
      if (halted !== undefined) throw new Failed(haltOf(assignment.agent, halted));
      return { ...plan, instructions: [plan.instructions, context].filter(Boolean).join("\n\n") };
    },
    async at(moment) {
      const verdict = await extensions.at(moment);
      return verdict.blocked === undefined ? at(moment) : verdict;
    },
  };
}
