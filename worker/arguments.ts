import { Value } from "typebox/value";
import { messageOf } from "../protocol/errors.ts";
import type { Tool } from "./tools/tool.ts";

type Args = Record<string, unknown>;

/** The arguments to run a call with, and what is wrong with them, if anything is. */
export function checkedArguments(tool: Tool, given: Args): { args: Args; fault?: string } {
  try {
    const args = withoutNulls(tool, given);
    return { args, fault: misfitOf(tool, args) };
  } catch (error) {
    return { args: given, fault: `The schema of ${tool.name} is faulty: ${messageOf(error)}. Nothing was run.` };
  }
}

/** Many models send null for an argument that they mean to leave out. Where the tool takes null, it stays. */
function withoutNulls({ parameters }: Tool, args: Args): Args {
  if (!Object.values(args).includes(null) || Value.Check(parameters, args)) return args;
  const { properties = {} } = parameters as { properties?: Record<string, object> };
  const isMeant = ([name, value]: [string, unknown]) => value !== null || Value.Check(properties[name] ?? {}, null);
  return Object.fromEntries(Object.entries(args).filter(isMeant));
}

export function misfitOf({ name, parameters }: Tool, args: unknown): string | undefined {
  if (Value.Check(parameters, args)) return undefined;
  const faults = Value.Errors(parameters, args).map(({ instancePath, message, params }) => {
    const allowed = "allowedValues" in params ? `: ${params.allowedValues.join(", ")}` : "";
    return `${instancePath.slice(1) || "they"} ${message}${allowed}`;
  });
  return `The arguments of ${name} are wrong: ${faults.join("; ")}. Nothing was run.`;
}
