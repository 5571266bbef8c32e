import { type Static, Type } from "typebox";
import { clipLine } from "../system/text/clip.ts";
import { Todo } from "./steering-events.ts";

const DESCRIPTION_CHARACTERS = 400;
const BARE_NAMES_CHARACTERS = 4000;
/** For a list of agents or of skills, however large the window. */
export const MAX_LIST_CHARACTERS = 24_000;

interface Listed {
  name: string;
  description: string;
}

export const rosterLine = ({ name, description }: Listed) =>
  `\n- ${name}: ${clipLine(description, DESCRIPTION_CHARACTERS)}`;

/** The agents that `delegate` can name, as lines for the end of its description. Past the limit they have only names. */
export function rosterOf(agents: Iterable<Listed>): string {
  const all = [...agents];
  const listed = leadingWithin(MAX_LIST_CHARACTERS, all, rosterLine);
  const rest = all.slice(listed.length).map(({ name }) => name);
  const more = rest.length > 0 ? `\n${rest.length} more: ${clipLine(rest.join(", "), BARE_NAMES_CHARACTERS)}` : "";
  return listed.map(rosterLine).join("") + more;
}

/** As many of the first items as have lines of no more than so many characters in all. */
export function leadingWithin<Item>(characters: number, items: Item[], lineOf: (item: Item) => string): Item[] {
  let room = characters;
  const end = items.findIndex((item) => {
    room -= lineOf(item).length;
    return room < 0;
  });
  return end === -1 ? items : items.slice(0, end);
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
  label: Type.Optional(Type.String({ maxLength: 100, description: "A few words that name it for the person" })),
  cwd: Type.Optional(Type.String({ description: "Its working folder, in the project" })),
  model: Type.Optional(Type.String({ description: "provider/id" })),
  maxTokens: Type.Optional(Type.Integer({ minimum: 1, description: "For all requests of it and its children" })),
});
export type DelegateArguments = Static<typeof DelegateArguments>;

export const AgentsArguments = Type.Object({
  action: Type.Enum(["list", "wait", "send", "abort", "diff", "merge", "sync"]),
  agent: Type.Optional(Type.String({ description: "An id, such as 1.2" })),
  message: Type.Optional(Type.String()),
});
export type AgentsArguments = Static<typeof AgentsArguments>;

export const AskArguments = Type.Object({
  question: Type.String({ minLength: 1 }),
  to: Type.Optional(Type.Enum(["person", "parent"], { description: "Default: person" })),
});

export const TodoArguments = Type.Object({ items: Type.Array(Todo, { maxItems: 100 }) });
export type TodoArguments = Static<typeof TodoArguments>;

/** Whether a call only waits for other agents or for a person. */
export function isWait({ tool, args }: { tool: string; args: Record<string, unknown> }): boolean {
  return tool === "ask" || (tool === "delegate" && !args.background) || (tool === "agents" && args.action === "wait");
}
