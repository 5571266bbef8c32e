import { EFFORTS, type Effort } from "../../../protocol/effort.ts";
import { parseRule } from "../../../protocol/rules/rule.ts";
import { UsageError, within } from "../../../system/errors.ts";
import { objectOf } from "../claude/settings.ts";
import type { Drop } from "../findings.ts";
import type { Fields } from "../front-matter.ts";
import { nearest } from "../nearest.ts";
import { fillVariables } from "../variables.ts";
import { KEYS, type Prompt, UNUSED_KEYS } from "./prompt.ts";
import { shellLinesOf } from "./shell-lines.ts";

/** What the front matter asks of the run that a call starts. */
export interface PromptOptions {
  model?: string;
  effort?: Effort;
  /** Whether it must not see a conversation. */
  isForked: boolean;
  agent?: string;
  /** Rules. */
  denied: string[];
  hooks?: Record<string, unknown>;
}

/** Throws for a restriction that cannot be applied. */
export function optionsOf({ fields, body, variables }: Prompt, drop: Drop): PromptOptions {
  checkKeys(fields, drop);
  const shell = fields.text("shell")?.toLowerCase() ?? "bash";
  if (shell !== "bash" && shellLinesOf(body).length > 0)
    throw new UsageError(`The shell lines are for ${shell}, and Brood runs them in bash.`);
  const [context, agent, model, level] = ["context", "agent", "model", "effort"].map((key) => fields.text(key));
  const isForked = context?.toLowerCase() === "fork";
  const effort = EFFORTS.find((name) => name === level?.toLowerCase());
  if (context && !isForked) drop("the key context: its one value is fork");
  if (agent && !isForked) drop("the key agent: as in Claude Code, it needs context: fork");
  if (level && !effort) drop(`the effort ${level}: it is none of ${EFFORTS.join(", ")}`);
  const hooks = objectOf(fields.get("hooks"), "hooks");
  return {
    // Claude Code writes `sonnet[1m]` for a longer window.
    model: /^(inherit|default)$/i.test(model ?? "") ? undefined : model?.replace(/\[\w+\]$/, ""),
    effort,
    isForked,
    agent: isForked ? agent : undefined,
    denied: within(
      "disallowed-tools",
      () => fields.list("disallowed-tools")?.map((rule) => parseRule(rule).text) ?? [],
    ),
    hooks: Object.keys(hooks).length > 0 ? withVariables(hooks, variables) : undefined,
  };
}

export const isUserInvocable = ({ fields }: Prompt) => !/^(false|no|off|0)$/i.test(fields.text("user-invocable") ?? "");

/** Of these, a hook's environment has only the project's folder. */
function withVariables(
  hooks: object,
  { CLAUDE_PROJECT_DIR, ...variables }: Prompt["variables"],
): Record<string, unknown> {
  const fill = (text: string) => fillVariables(text.replace(/\$(CLAUDE_(?:SKILL|PLUGIN)_\w+)/g, "$${$1}"), variables);
  return JSON.parse(JSON.stringify(hooks), (_, value: unknown) => (typeof value === "string" ? fill(value) : value));
}

function checkKeys(fields: Fields, drop: Drop): void {
  for (const [key, why] of Object.entries(UNUSED_KEYS)) if (fields.text(key)) drop(`the key ${key}: ${why}`);
  for (const key of fields.others) {
    const meant = nearest(key, KEYS);
    if (meant === "disallowed-tools" || /^(deny|denied|forbid|blocked|exclude).*tools$/i.test(key))
      throw new UsageError(`Brood cannot enforce the key "${key}". Did you mean "disallowed-tools"?`);
    drop(`the key ${key}: ${meant ? `it may be a slip for ${meant}` : "Claude Code and Pi ignore it too"}`);
  }
}
