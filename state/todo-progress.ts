import type { Todo } from "../protocol/steering-events.ts";

export function todoProgressOf(todos: readonly Todo[]): { done: number; total: number; active?: string } | undefined {
  if (todos.length === 0) return undefined;
  const done = todos.filter(({ status }) => status === "done").length;
  return { done, total: todos.length, active: todos.find(({ status }) => status === "active")?.text };
}
