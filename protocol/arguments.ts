import type { TSchema } from "typebox";
import { Check, Errors } from "typebox/schema";
import { messageOf } from "../system/errors.ts";
import { isRecord } from "../system/is-record.ts";
import { timeBox } from "../system/time-box.ts";

/** A worker sends no heartbeat meanwhile, and may check many calls in a row. */
const MAX_CHECK_MS = 500;

type Args = Record<string, unknown>;

interface Tool {
  name: string;
  parameters: TSchema;
  /** Whether an argument that `parameters` does not name is refused. */
  isBuiltIn?: boolean;
}

/** The parts of a JSON Schema that say what shape a value has. */
interface Shape {
  type?: unknown;
  properties?: Record<string, Shape>;
  items?: Shape;
}

/** The arguments to run a call with, and what is wrong with them, if anything is. */
export function checkedArguments(tool: Tool, given: Args): { args: Args; error?: string } {
  try {
    const { parameters } = tool;
    const fits = inTime(tool, () => Check(parameters, given));
    if (fits && unknownFor(tool, given).length === 0) return { args: given };
    const args = fits ? given : inTime(tool, () => asMeant(parameters, withoutNulls(tool, given)) as Args);
    return { args, error: validateArguments(tool, args) };
  } catch (error) {
    return { args: given, error: `The schema of ${tool.name} is faulty: ${messageOf(error)}. Nothing was run.` };
  }
}

/** Only Brood's own schemas are known to have no pattern that backtracks. */
function inTime<Result>({ isBuiltIn }: Tool, check: () => Result): Result {
  return isBuiltIn ? check() : timeBox(MAX_CHECK_MS, check);
}

/** Many models send null for an argument that they mean to leave out. Where the tool takes null, it stays. */
function withoutNulls({ parameters }: Tool, args: Args): Args {
  const { properties = {} } = parameters as Shape;
  const isMeant = ([name, value]: [string, unknown]) => value !== null || Check(properties[name] ?? {}, null);
  return Object.fromEntries(Object.entries(args).filter(isMeant));
}

/** Many send a number, a truth value, a list or an object as its JSON text. */
function asMeant({ type, properties, items }: Shape, given: unknown): unknown {
  const value = typeof given === "string" && typeof type === "string" && type !== "string" ? parsed(given) : given;
  if (value !== given && !Check({ type }, value)) return given;
  if (Array.isArray(value)) return value.map((item) => asMeant(items ?? {}, item));
  if (!isRecord(value) || !properties) return value;
  return Object.fromEntries(
    Object.entries(value).map(([name, inner]) => [name, asMeant(properties[name] ?? {}, inner)]),
  );
}

function parsed(text: string): unknown {
  try {
    // A long id would lose its last digits as a number.
    return /^\s*-?\d{16,}\s*$/.test(text) ? text : JSON.parse(text);
  } catch {
    return text;
  }
}

export function validateArguments(tool: Tool, args: unknown): string | undefined {
  return inTime(tool, () => validationErrorOf(tool, args));
}

function validationErrorOf(tool: Tool, args: unknown): string | undefined {
  const { name, parameters } = tool;
  const unknown = unknownFor(tool, args);
  if (unknown.length === 0 && Check(parameters, args)) return undefined;
  const [, found] = Errors(parameters, args);
  const errors = found.map(({ instancePath, message, params }) => {
    const allowed = "allowedValues" in params ? `: ${params.allowedValues.join(", ")}` : "";
    return `${instancePath.slice(1) || "they"} ${message}${allowed}`;
  });
  return `The arguments of ${name} are wrong: ${[...new Set(unknown), ...errors].join("; ")}. Nothing was run.`;
}

const unknownFor = ({ parameters, isBuiltIn }: Tool, args: unknown) => (isBuiltIn ? unknownIn(parameters, args) : []);

function unknownIn({ properties, items }: Shape, value: unknown, within = ""): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => unknownIn(items ?? {}, item, within));
  if (!isRecord(value) || !properties) return [];
  const strangers = Object.keys(value).filter((name) => !Object.hasOwn(properties, name));
  const known = Object.keys(properties).join(", ");
  return [
    ...(strangers.length > 0 ? [`there is no "${strangers.join('" or "')}"${within}, only ${known}`] : []),
    ...Object.entries(properties).flatMap(([name, shape]) => unknownIn(shape, value[name], ` in ${name}`)),
  ];
}
