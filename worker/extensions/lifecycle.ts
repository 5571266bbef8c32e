import type { Assignment } from "../../protocol/assignment.ts";
import type { HookVerdict } from "../../protocol/command-hooks.ts";
import { messageOf } from "../../system/errors.ts";
import { clipLine } from "../../system/text/clip.ts";
import { withinLimit } from "../calls/time-limit.ts";
import { resultOf } from "../content.ts";
import type { Setting } from "./hooks.ts";
import type { LifecycleEvent, Registry } from "./load.ts";

/** Runs the handlers of Pi's events before an agent's work. A worker stands for one of Pi's sessions. */
export function lifecycleOf({ lifecycle, handlers }: Registry, { context, limitMs, warn }: Setting) {
  /** `event` is asked anew for each handler, and `take` is given each one's result. */
  async function raise(type: LifecycleEvent, event: () => object, take?: (result: Record<string, unknown>) => void) {
    for (const { file, handler } of lifecycle[type]) {
      try {
        const result = await withinLimit(limitMs, async (signal) =>
          handler({ type, ...event() }, { ...context, signal }),
        );
        if (result) take?.({ ...result });
      } catch (error) {
        const message = `The ${type} hook of ${file} failed: ${clipLine(messageOf(error), 300)}`;
        // A guard may have needed it, as to read the list of what it guards.
        const guards = [...Object.values(handlers), lifecycle.input].flat().some((each) => each.file === file);
        if (guards) throw new Error(message);
        warn(message);
      }
    }
  }

  return {
    /** Gives the system prompt, with all that the handlers add to it or to the conversation. */
    async start({ system, conversation, cwd }: Assignment, tools: () => string[]): Promise<string> {
      const reason = conversation.some(({ role }) => role === "assistant") ? "resume" : "startup";
      await raise("session_start", () => ({ reason }));
      const prompt = conversation.find((entry) => entry.role === "user")?.text;
      const sections: Record<string, string> = {};
      const systemPromptOptions = {
        cwd,
        selectedTools: tools(),
        sections,
        promptGuidelines: [],
        appendSystemPrompt: "",
        forceSystemPrompt: "",
      };
      const messages: string[] = [];
      let systemPrompt = system;
      await raise(
        "before_agent_start",
        () => ({ prompt, systemPrompt, systemPromptOptions }),
        (result) => {
          if (typeof result.systemPrompt === "string") systemPrompt = result.systemPrompt;
          const { content } = { content: "", ...(result.message ?? {}) };
          messages.push(typeof content === "string" ? content : resultOf(content).text);
        },
      );
      const { promptGuidelines, appendSystemPrompt, forceSystemPrompt } = systemPromptOptions;
      return [
        forceSystemPrompt || systemPrompt,
        appendSystemPrompt,
        ...promptGuidelines,
        ...Object.values(sections),
        ...messages,
      ]
        .filter(Boolean)
        .join("\n\n");
    },

    async checkPrompt(text: string): Promise<HookVerdict> {
      const take = ({ action, text: changed }: Record<string, unknown>) => {
        if (action === "handled") throw new Error("It took the prompt for itself.");
        if (action === "transform" && changed !== text)
          throw new Error("It rewrites the prompt, which Brood does not allow.");
      };
      return raise("input", () => ({ text, source: "interactive" }), take).then(
        () => ({}),
        (error) => ({ blocked: messageOf(error) }),
      );
    },
  };
}
