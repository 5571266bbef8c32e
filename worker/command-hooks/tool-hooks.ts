import {
  CLAUDE_TOOL_NAMES,
  type CommandHook,
  firstMatch,
  type HookEventName,
  haltOf,
} from "../../protocol/command-hooks.ts";
import type { ToolResult } from "../../protocol/conversation.ts";
import type { CallEvent } from "../../protocol/extension.ts";
import { parseRule } from "../../protocol/rules/rule.ts";
import type { Revision } from "../hooks.ts";
import { judge } from "../rules/judge.ts";
import { absolutePath } from "../tools/files/paths.ts";
import { editsOf, fromClaude, responseOf, textOfResponse, toClaude } from "./claude-call.ts";
import type { HookHost, HookRunner } from "./runner.ts";

type Args = Record<string, unknown>;

/** The command hooks before and after a tool call. */
export class ToolHooks {
  /** Why the agent is to stop, once a hook has said so. */
  #halted?: string;
  readonly #supervisor: HookHost["supervisor"];
  readonly #assignment: HookHost["assignment"];
  readonly #runner: HookRunner;
  /** By call: what the hooks before it want the model to read with its result. */
  readonly #context = new Map<string, string[]>();

  constructor({ assignment, supervisor }: HookHost, runner: HookRunner) {
    this.#supervisor = supervisor;
    this.#assignment = assignment;
    this.#runner = runner;
  }

  /** Throws to block the call. A hook knows an edit as one passage, so it is asked about each. */
  async before(call: CallEvent, span: string): Promise<Revision> {
    const passages = call.toolName === "edit" ? editsOf(call.input) : [];
    if (passages.length < 2) return this.#guard(call, span);
    const revisions: Revision[] = [];
    const parts = passages.map((edit) => ({ ...call.input, edits: [edit] }));
    for (const input of parts) revisions.push(await this.#guard({ ...call, input }, span));
    const question = revisions.find(({ question }) => question)?.question;
    if (revisions.every(({ input }, index) => input === parts[index])) return { input: call.input, question };
    return { input: { ...revisions.at(-1)?.input, edits: revisions.flatMap(({ input }) => editsOf(input)) }, question };
  }

  /** Without a `span` the call has not run, and no hook hears of its result. */
  async after(call: CallEvent, first: ToolResult, span?: string): Promise<ToolResult> {
    const notes = this.#context.get(call.toolCallId) ?? [];
    this.#context.delete(call.toolCallId);
    let result = first;
    const event = first.isError ? "PostToolUseFailure" : "PostToolUse";
    for (const hook of span ? this.#hooksOn(event) : []) {
      const fields = await this.#fieldsFor(hook, call);
      if (!fields) continue;
      const outcome = first.isError
        ? { error: result.text, is_interrupt: false }
        : { tool_response: responseOf(call.toolName, fields.tool_input, result) };
      const { blocked, context, halted, broken, updatedOutput } = await this.#runner.run(
        hook,
        { ...fields, ...outcome },
        span,
      );
      this.#halted ??= halted;
      if (updatedOutput !== undefined) result = { ...result, text: textOfResponse(updatedOutput), images: undefined };
      if (blocked) notes.push(`The call has run, and a hook objects: ${blocked}`);
      // It may have been there to hide something in the result. That of a write shows nothing.
      if (broken && !["write", "edit"].includes(call.toolName))
        result = { text: "The result is withheld.", isError: true };
      if (broken) notes.push(`The call has run, but the ${event} hook of ${hook.source} failed: ${broken}`);
      if (context) notes.push(context);
    }
    const halted = this.#halted;
    // Once this result is on its way to the journal. The agent may have ended by then.
    if (halted !== undefined)
      setImmediate(() => this.#supervisor.rpc("fail", haltOf(this.#assignment.agent, halted)).catch(() => {}));
    return notes.length > 0 ? { ...result, text: [result.text, ...new Set(notes)].join("\n\n") } : result;
  }

  /** Whether a hook may yet change what a command prints. */
  get filtersOutput(): boolean {
    return this.#hooksOn("PostToolUse").some(
      (hook) => !hook.isAsync && firstMatch(hook.matcher, this.#namesOf("bash")),
    );
  }

  async #guard(call: CallEvent, span: string): Promise<Revision> {
    const revision: Revision = { input: call.input };
    for (const hook of this.#hooksOn("PreToolUse")) {
      if (this.#halted !== undefined) break;
      const fields = await this.#fieldsFor(hook, { ...call, input: revision.input });
      if (!fields) continue;
      const { blocked, broken, halted, question, context, updatedInput } = await this.#runner.run(hook, fields, span);
      this.#halted ??= halted;
      if (context) this.#context.set(call.toolCallId, [...(this.#context.get(call.toolCallId) ?? []), context]);
      if (blocked) throw new Error(`This call was blocked by a hook: ${blocked}`);
      if (broken)
        throw new Error(`This call was blocked, because the PreToolUse hook of ${hook.source} failed: ${broken}`);
      if (question) revision.question ??= `A hook asks for approval: ${question}`;
      if (updatedInput) revision.input = fromClaude(call.toolName, updatedInput, revision.input);
    }
    if (this.#halted !== undefined) throw new Error("This call was not run, because a hook has stopped you.");
    return revision;
  }

  /** Undefined when the hook is not about this call. */
  async #fieldsFor({ matcher, conditions }: CommandHook, { toolName: tool, toolCallId, input }: CallEvent) {
    const names = this.#namesOf(tool);
    const matched = firstMatch(matcher, names);
    if (matched === undefined) return undefined;
    if (conditions && !(await Promise.all(conditions.map((rule) => this.#meets(rule, tool, input)))).includes(true))
      return undefined;
    const { cwd } = this.#assignment;
    return {
      tool_name: matched === tool ? names[0] : matched,
      tool_input: toClaude(tool, input, cwd),
      tool_use_id: toolCallId,
      cwd: tool === "bash" ? absolutePath(String(input.cwd ?? "."), cwd) : cwd,
    };
  }

  /** In doubt the hook runs, as a rule in doubt asks. */
  async #meets(condition: string, tool: string, args: Args): Promise<boolean> {
    if (tool === "bash" && parseRule(condition).tool !== "bash") return false;
    const deny = parseRule(condition).tool === "edit" ? [condition, condition.replace(/^\w+/, "write")] : [condition];
    return (await judge([{ deny, ask: [], allow: [] }], { tool, args }, this.#assignment)).verdict !== "allow";
  }

  #namesOf(tool: string): string[] {
    const aliases = Object.entries(this.#assignment.toolAliases).flatMap(([alias, target]) =>
      `${tool}__`.startsWith(`${target}__`) ? alias : [],
    );
    return [...(CLAUDE_TOOL_NAMES.get(tool) ?? []), tool, ...aliases];
  }

  #hooksOn(event: HookEventName): CommandHook[] {
    return this.#assignment.hooks.filter((hook) => hook.event === event);
  }
}
