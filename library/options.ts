import { UsageError } from "../system/errors.ts";
import type { ResumeOptions, StartOptions } from "./run.ts";

const common = { settings: "object", env: "object", onRequest: "function", signal: "AbortSignal" };
const TYPES = {
  start: {
    task: "string",
    cwd: "string",
    agent: "string",
    workflow: "string",
    readOnly: "boolean",
    pool: "boolean",
    ...common,
  },
  resume: {
    message: "string",
    fresh: "boolean",
    restore: "boolean",
    allowMissing: "boolean",
    trustRun: "boolean",
    ...common,
  },
  list: { here: "boolean", limit: "number", settings: "object" },
  open: { settings: "object" },
  suspend: { grace: "string or number" },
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
    if (!types.get(name)?.split(" or ").includes(typeOf(value)))
      throw wrong(`"${name}" must be of type ${types.get(name)}`);
  }
  if (call === "start" && !given.has("task")) throw wrong('it needs a "task"');
}

/** A copy, so that a later change by the program does not reach the run. No error shows a value: it may be a secret. */
export function copyEnv(env: NonNullable<StartOptions["env"]>): NodeJS.ProcessEnv {
  if (Symbol.iterator in env) throw new UsageError('"env" must be a plain object of names and values.');
  const variables = Object.entries(env).filter(([, value]) => value !== undefined);
  for (const [name, value] of variables) {
    if (!/^[^=\0]+$/.test(name)) throw new UsageError('A name in "env" is empty, or has "=" or a NUL in it.');
    if (typeof value !== "string" || value.includes("\0"))
      throw new UsageError(`env.${name} must be a string with no NUL in it.`);
  }
  return Object.fromEntries(variables);
}

const typeOf = (value: unknown) =>
  value instanceof AbortSignal ? "AbortSignal" : value === null ? "null" : typeof value;
