import type { Todo } from "../../../protocol/steering-events.ts";
import type { AgentState } from "../../../state/state.ts";
import { todoProgressOf } from "../../../state/todo-progress.ts";
import { oneLine } from "../../text.ts";
import { indent } from "./excerpt.ts";
import { clamp, wrap } from "./layout.ts";
import { bold, dim, plain, type Style } from "./style.ts";

const BRIEF_ITEMS = 3;
const STYLES: Record<Todo["status"], Style> = { done: dim, active: bold, open: plain };
const BOXES: Record<Todo["status"], string> = { done: "[x]", active: "[>]", open: "[ ]" };

/** An agent's to-do list: the items around the present one, or if `expanded` all. A finished list needs no room. */
export function drawTodos({ todos, ended }: AgentState, width: number, expanded: boolean): string[] {
  const progress = todoProgressOf(todos);
  if (!progress || (progress.done === progress.total && !expanded)) return [];
  const heading = dim(`to do: ${progress.done} of ${progress.total} done`);
  if (expanded) {
    const drawItem = ({ text, status }: Todo) =>
      wrap(text, width - 6, STYLES[status]).map((line, row) => `${row === 0 ? BOXES[status] : "   "} ${line}`);
    return [heading, ...indent("  ", todos.flatMap(drawItem))];
  }
  if (ended) return [heading];
  const present = ["active", "open"].map((wanted) => todos.findIndex(({ status }) => status === wanted));
  const first = clamp((present.find((index) => index >= 0) ?? 0) - 1, 0, todos.length - BRIEF_ITEMS);
  const shown = todos.slice(first, first + BRIEF_ITEMS);
  return [
    heading + (shown.length < todos.length ? dim(`; items ${first + 1} to ${first + shown.length}`) : ""),
    ...shown.map(({ text, status }) => `  ${STYLES[status](`${BOXES[status]} ${oneLine(text)}`)}`),
  ];
}
