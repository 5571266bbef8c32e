import { type Static, Type } from "typebox";
import { clipLine } from "../system/text/clip.ts";

const DESCRIPTION_CHARACTERS = 400;

/** The agents that `delegate` can name, as lines for the end of its description. */
export function rosterOf(agents: Iterable<{ name: string; description: string }>): string {
  return Array.from(
    agents,
    ({ name, description }) => `\n- ${name}: ${clipLine(description, DESCRIPTION_CHARACTERS)}`,
  ).join("");
}

// The arguments of the tools that the supervisor runs. A worker declares and checks them.

export const DelegateArguments = Type.Object({
  task: Type.String({ minLength: 1 }),
  agent: Type.Optional(Type.String({ description: "Default: general" })),
  background: Type.Optional(Type.Boolean({ description: "Return at once; the answer comes as a message" })),
  isolation: Type.Optional(Type.Enum(["worktree"], { description: "Work on a git branch, to merge afterwards" })),
  context: Type.Optional(Type.Enum(["fresh", "fork"], { description: "fork: start from your conversation" })),
  schema: Type.Optional(
    Type.Unsafe<Record<string, unknown>>({ type: "object", description: "JSON Schema that the answer must fit" }),
  ),
});
export type DelegateArguments = Static<typeof DelegateArguments>;

export const AgentsArguments = Type.Object({
  action: Type.Enum(["list", "wait", "send", "abort", "diff", "merge", "sync"]),
  agent: Type.Optional(Type.String({ description: "An id, such as 1.2" })),
  message: Type.Optional(Type.String()),
});
export type AgentsArguments = Static<typeof AgentsArguments>;

/** Whether a call only waits for other agents or for a person. */
export function isWait({ tool, args }: { tool: string; args: Record<string, unknown> }): boolean {
  return tool === "ask" || (tool === "delegate" && !args.background) || (tool === "agents" && args.action === "wait");
}
