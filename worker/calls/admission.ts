import { validateArguments } from "../../protocol/arguments.ts";
import type { Assignment } from "../../protocol/assignment.ts";
import type { Revision } from "../hooks.ts";
import type { Tool } from "../tools/tool.ts";

type Args = Record<string, unknown>;

interface Gate {
  assignment: Assignment;
  /** The hooks before a call. */
  revise(args: Args): Promise<Revision>;
  approve(text: string): Promise<boolean>;
}

/**
 * Takes a call past the rules, the hooks and a person, and gives the arguments to run it with. The rules judge both
 * what the model asked for and what a hook made of it, and the person is asked once, about what would run.
 */
export async function admit(tool: Tool, asked: Args, { assignment, revise, approve }: Gate): Promise<Args> {
  let question = await questionOn(tool, asked, assignment);
  const { input: args, question: ofHook } = await revise(asked);
  if (args !== asked) {
    const validationError = validateArguments(tool, args);
    if (validationError) throw new Error(`A hook changed this call. ${validationError}`);
    question = (await questionOn(tool, args, assignment)) ?? question;
  }
  if (ofHook) question = [question, ofHook].filter(Boolean).join(" ");
  if (question === undefined) return args;
  const subject =
    tool.name === "bash"
      ? [args.cwd && `(in ${args.cwd})`, args.command].filter(Boolean).join(" ")
      : JSON.stringify(args);
  if (await approve(`${tool.name} ${subject}\n${question}`)) return args;
  throw new Error(`This call needs a person's approval, and was denied. ${question}`);
}

/** Why a person must be asked, if one must. Throws for a call that is denied. */
async function questionOn({ name, aliases }: Tool, args: Args, where: Assignment): Promise<string | undefined> {
  if (where.rules.length === 0) return undefined;
  const { judge } = await import("../rules/judge.ts");
  const judgement = await judge(where.rules, { tool: name, aliases, args }, where);
  if (judgement.verdict === "deny") throw new Error(`This call is denied. ${judgement.reason}`);
  return judgement.verdict === "ask" ? judgement.reason : undefined;
}
