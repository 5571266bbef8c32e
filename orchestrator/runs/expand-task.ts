import type { Invocation } from "../settings/sources.ts";
import type { Expansion, TaskContext } from "./templates/call.ts";

const CALL = /^\s*\/([\p{L}\p{N}_.:-]{1,1000})(?:\s+|$)/u;

/** Expands `/name args` and `/skill:name args`. Any other task comes back as it is. */
export async function expandTask(task: string, context: TaskContext): Promise<Expansion> {
  const [call, name] = CALL.exec(task) ?? [];
  if (!call || !name) return { task };
  const { expandCall } = await import("./templates/expand.ts");
  return (await expandCall(name, task.slice(call.length).trimEnd(), context)) ?? { task };
}

/** A batch's tasks go to the model as they are, which whoever wrote `/name` in one would not expect. */
export async function warnOfCalls(tasks: string[], invocation: Invocation): Promise<string[]> {
  const names = tasks.flatMap((task) => CALL.exec(task)?.[1] ?? []);
  if (names.length === 0) return [];
  const name = await (await import("./templates/expand.ts")).firstCallable(names, invocation);
  return name ? [`A batch expands no template or skill, so the model gets /${name} as it is written.`] : [];
}
