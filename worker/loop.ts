import type { Assignment } from "../protocol/assignment.ts";
import { CROWDED_WINDOW } from "../protocol/compaction.ts";
import { type Conversation, callsOf, type Turn } from "../protocol/conversation.ts";
import { redact, type Secrets } from "../protocol/secrets.ts";
import { Calls } from "./calls/calls.ts";
import { planCompaction } from "./compaction.ts";
import { Context } from "./context.ts";
import { type Hooks, NO_HOOKS } from "./hooks.ts";
import { requestReply } from "./model-request.ts";
import { sharedSystemOf } from "./models/cache-marks.ts";
import { withoutRefused } from "./models/extras.ts";
import { PromptCounts } from "./models/prompt-count.ts";
import { prefixOf } from "./prefix.ts";
import { Refreshes } from "./refresh.ts";
import type { Supervisor } from "./supervisor.ts";
import type { Toolbox } from "./toolbox.ts";

/** The agent loop. It decides nothing: it reports each step, failed ones too, and the supervisor names the next. */
export async function runAgent(assignment: Assignment, toolbox: Toolbox, supervisor: Supervisor): Promise<void> {
  const { secrets } = assignment;
  // What siblings share comes first, unless an extension has put something after the agent's own part.
  const ownSystem = toolbox.system.endsWith(assignment.ownSystem) ? assignment.ownSystem : "";
  const shared = sharedSystemOf({ system: toolbox.system, ownSystem });
  // A deferred server may fail after the first request.
  const system = () => [shared, redact(toolbox.notice(), secrets)].filter(Boolean).join("\n\n") + ownSystem;
  using refreshes = new Refreshes(supervisor);
  if (toolbox.hooks.filtersResults) await filterInterrupted(assignment, toolbox.hooks);
  const tools = () => redact(toolbox.offered(), secrets);
  let prefix = prefixOf(system(), tools());
  const context = new Context(assignment.conversation, prefix);
  const counts = new PromptCounts((message) => supervisor.warn(message));
  const hooks =
    assignment.hooks.length === 0
      ? toolbox.hooks
      : (await import("./command-hooks/command-hooks.ts")).withCommandHooks(toolbox.hooks, {
          assignment,
          conversation: () => context.conversation,
          runAside: (call, work) => calls.runAside(call, work),
          supervisor,
        });
  const calls: Calls = new Calls(assignment, { ...toolbox, hooks }, supervisor);
  const answerCalls = (turn: Turn, open = callsOf(turn)) =>
    calls.runReply(open, ({ id }, result) => context.addResult(turn, id, result));

  const unfinished = assignment.conversation.at(-1);
  if (unfinished?.role === "assistant") {
    await answerCalls(
      unfinished,
      callsOf(unfinished).filter(({ id }) => !unfinished.results[id]),
    );
  }

  for (;;) {
    const step = await supervisor.rpc("next", {
      tokens: context.tokens,
      floor: context.floor,
      withGrant: hooks === NO_HOOKS,
    });
    switch (step.kind) {
      case "stop":
        return;
      case "command":
        await calls.runCommand(step.tool, step.command, step.cwd);
        break;
      case "hooks":
        await supervisor.rpc("endHooks", { moment: step.moment, verdict: await hooks.at(step.moment) });
        break;
      case "compact": {
        const compaction = await planCompaction(context, step, hooks, supervisor);
        if (!compaction) break;
        await supervisor.rpc("compacted", compaction);
        context.compact(compaction);
        counts.forget();
        break;
      }
      case "reply": {
        context.addMessages(step.messages);
        prefix = prefixOf(system(), tools(), prefix);
        context.setPrefix(prefix);
        if (context.fixed > CROWDED_WINDOW * (step.window ?? Number.POSITIVE_INFINITY))
          supervisor.warn(crowdedWindow(step));
        const estimate = context.tokens;
        const whole = withoutRefused(context.conversation);
        const { conversation, model } = await hooks.beforeRequest(whole, step.model, estimate);
        if (conversation !== whole) counts.forget();
        const request = {
          prefix,
          ownSystem,
          conversation: hooks === NO_HOOKS ? conversation : redactConversation(conversation, secrets),
        };
        await requestReply(supervisor, request, {
          purpose: "reply",
          model,
          estimate,
          grant: step.grant,
          counts,
          refreshes,
          onReply: (reply, tokens) => answerCalls(context.addReply(reply, tokens)),
        });
        break;
      }
    }
  }
}

const crowdedWindow = ({ model, window }: { model: string; window?: number }) =>
  `The instructions, the tools and the task alone nearly fill the window of ${model}, which is ${window} tokens. ` +
  "Little of the work will fit beside them. Shorten them, or use a larger window.";

/** A hook may have put a secret in. What the model wrote itself stays, since its reasoning is signed. */
const redactConversation = (conversation: Conversation, secrets: Secrets): Conversation =>
  conversation.map((entry) =>
    entry.role === "user" ? redact(entry, secrets) : { ...entry, results: redact(entry.results, secrets) },
  );

/** The supervisor wrote these results, and it has no hooks. */
async function filterInterrupted({ conversation, interruptedCalls }: Assignment, hooks: Hooks): Promise<void> {
  for (const turn of conversation.filter((entry) => entry.role === "assistant")) {
    for (const { id, name, args } of callsOf(turn)) {
      const result = interruptedCalls.includes(id) && turn.results[id];
      if (result) turn.results[id] = await hooks.afterCall({ toolName: name, toolCallId: id, input: args }, result);
    }
  }
}
