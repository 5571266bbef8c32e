import { UsageError } from "../system/errors.ts";
import type { ResumeOptions, StartOptions } from "./run.ts";

const common = { settings: "object", onRequest: "function", signal: "AbortSignal" };
const TYPES = {
  start: { task: "string", cwd: "string", agent: "string", workflow: "string", readOnly: "boolean", ...common },
  resume: { message: "string", ...common },
  merge: { markers: "boolean" },
  undo: { after: "number", redo: "boolean", uncertain: "boolean" },
} satisfies Record<string, object> & {
  start: Record<keyof StartOptions, string>;
  resume: Record<keyof ResumeOptions, string>;
};

/** For callers with no type checker. A misspelt `readOnly` must not start a run that can write. */
export function checkOptions(call: keyof typeof TYPES, options: unknown): void {
  const types = new Map(Object.entries(TYPES[call]));
  const wrong = (problem: string) =>
    new UsageError(`${call}(): ${problem}. Its options are: ${[...types.keys()].join(", ")}.`);
  if (typeOf(options) !== "object") throw wrong("the options must be an object");
  const given = new Map(Object.entries(options as object).filter(([, value]) => value !== undefined));
  for (const [name, value] of given) {
    if (!types.has(name)) throw wrong(`there is no option "${name}"`);
    if (typeOf(value) !== types.get(name)) throw wrong(`"${name}" must be of type ${types.get(name)}`);
  }
  if (call === "start" && !given.has("task")) throw wrong('it needs a "task"');
}

const typeOf = (value: unknown) =>
  value instanceof AbortSignal ? "AbortSignal" : value === null ? "null" : typeof value;
