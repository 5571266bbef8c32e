import { validateArguments } from "../../protocol/arguments.ts";
import type { Assignment } from "../../protocol/assignment.ts";
import type { Approval } from "../../protocol/supervision.ts";
import { shownName } from "../../system/text/shown-name.ts";
import type { Revision } from "../hooks.ts";
import type { Tool } from "../tools/tool.ts";
import type { Viewer } from "./preview.ts";

type Args = Record<string, unknown>;

interface Gate {
  assignment: Assignment;
  viewer: Viewer;
  /** The hooks before a call. */
  revise(args: Args): Promise<Revision>;
  approve(approval: Approval): Promise<boolean>;
}

/**
 * Takes a call past the rules, the hooks and a person, and gives the arguments to run it with. The rules judge both
 * what the model asked for and what a hook made of it, and the person is asked once, about what would run.
 */
export async function admit(tool: Tool, asked: Args, { assignment, viewer, revise, approve }: Gate): Promise<Args> {
  const questions = await questionsOn(tool, asked, assignment);
  const { input: args, question: ofHook } = await revise(asked);
  if (args !== asked) {
    const validationError = validateArguments(tool, args);
    if (validationError) throw new Error(`A hook changed this call. ${validationError}`);
    questions.push(...(await questionsOn(tool, args, assignment)));
  }
  if (ofHook) questions.push({ text: ofHook });
  if (questions.length === 0) return args;
  const reason = [...new Set(questions.map(({ text }) => text))].join(" ");
  const rules = questions.every(({ rules }) => rules)
    ? [...new Set(questions.flatMap(({ rules = [] }) => rules))]
    : undefined;
  const diff = isEdit(tool) ? await (await import("./preview.ts")).previewOf(args, viewer) : undefined;
  const text = [`${tool.name} ${subjectOf(tool, args)}`, reason, diff].filter(Boolean).join("\n");
  if (await approve({ text, rules })) return args;
  throw new Error(`This call needs a person's approval, and was denied. ${reason}`);
}

const isEdit = ({ kind, isBuiltIn }: Tool) => kind === "write" && isBuiltIn;

function subjectOf(tool: Tool, args: Args): string {
  if (isEdit(tool)) return shownName(String(args.path));
  if (tool.name !== "bash") return JSON.stringify(args);
  return [args.background && "(as a job)", args.cwd && `(in ${args.cwd})`, args.command].filter(Boolean).join(" ");
}

/** Why a person must be asked, if one must. Throws for a call that is denied. */
async function questionsOn({ name, aliases }: Tool, args: Args, where: Assignment): Promise<Approval[]> {
  if (where.rules.length === 0) return [];
  const { judge } = await import("../rules/judge.ts");
  const judgement = await judge(where.rules, { tool: name, aliases, args }, where);
  if (judgement.verdict === "deny") throw new Error(`This call is denied. ${judgement.reason}`);
  return judgement.verdict === "ask" ? [{ text: judgement.reason, rules: judgement.rules }] : [];
}
