import type { Assignment } from "../protocol/assignment.ts";
import type { ToolCall, ToolResult } from "../protocol/conversation.ts";
import { messageOf } from "../protocol/errors.ts";
import { limitResult } from "../protocol/result-limit.ts";
import { carrierToEnv } from "../protocol/trace-context.ts";
import { admit } from "./admission.ts";
import { checkedArguments } from "./arguments.ts";
import { Execution } from "./execution.ts";
import type { Supervisor } from "./supervisor.ts";
import type { Toolbox } from "./toolbox.ts";
import { bash } from "./tools/bash.ts";
import type { CallContext, Tool } from "./tools/tool.ts";

type Call = Pick<ToolCall, "name" | "args" | "fault"> & { id?: string };

const failure = (error: unknown): ToolResult => ({ text: messageOf(error), isError: true });

/** Runs one agent's tool calls. Each is in the journal before it begins, and whatever happens to it is a result. */
export class Calls {
  readonly #assignment: Assignment;
  readonly #toolbox: Toolbox;
  readonly #supervisor: Supervisor;

  constructor(assignment: Assignment, toolbox: Toolbox, supervisor: Supervisor) {
    this.#assignment = assignment;
    this.#toolbox = toolbox;
    this.#supervisor = supervisor;
  }

  /** `outer` is the call that made this one, if no model did. */
  run(call: Call, outer?: Execution): Promise<ToolResult> {
    const tools = outer ? this.#toolbox.scriptable() : this.#toolbox.offered();
    const tool = tools.find(({ name }) => name === call.name);
    if (!tool) {
      const names = tools.map(({ name }) => name).join(", ");
      return this.#refuse(call, outer, `There is no tool "${call.name}". Your tools are: ${names}.`);
    }
    const { args, fault } = call.fault ? call : checkedArguments(tool, call.args);
    if (fault) return this.#refuse(call, outer, fault);
    return this.#recorded({ ...call, args }, tool, outer, (execution) =>
      this.#toolbox.hooks.inTrace(execution.started.trace, () => this.#guarded(tool, args, execution)),
    );
  }

  /** One of the user's own commands, such as `verify`. No rule or hook applies to it, but the sandbox does. */
  runCommand(name: string, command: string): Promise<ToolResult> {
    const args = { command };
    return this.#recorded({ name, args }, bash, undefined, (execution) => this.#execute(bash, args, execution));
  }

  #refuse(call: Call, outer: Execution | undefined, text: string): Promise<ToolResult> {
    return this.#recorded(call, undefined, outer, async () => failure(text));
  }

  async #recorded(
    { id, name, args }: Call,
    tool: Tool | undefined,
    outer: Execution | undefined,
    work: (execution: Execution) => Promise<ToolResult>,
  ): Promise<ToolResult> {
    const started = await this.#supervisor.request("startTool", {
      toolCallId: id,
      tool: name,
      args,
      replaySafe: tool ? (tool.replaySafe ?? false) : true,
      timeoutMs: (tool && this.#timeoutOf(tool, args)) ?? undefined,
      within: outer?.started.span,
    });
    const whole = await work(new Execution(started, outer)).catch(failure);
    const result = { ...whole, text: limitResult(whole.text, this.#assignment.outputFolder) };
    this.#supervisor.endTool(started.span, result);
    return outer ? whole : result; // A script has no context to spare, and may want to parse all of it.
  }

  async #guarded(tool: Tool, asked: Call["args"], execution: Execution): Promise<ToolResult> {
    const { hooks } = this.#toolbox;
    const { span, toolCallId } = execution.started;
    const call = { toolName: tool.name, toolCallId, parentToolCallId: execution.outer?.started.toolCallId };
    const input = await admit(tool, asked, {
      assignment: this.#assignment,
      revise: (input) => hooks.beforeCall({ ...call, input }),
      approve: (text) => execution.waiting(() => this.#supervisor.request("approve", { span, text })),
    });
    return hooks.afterCall({ ...call, input }, await this.#execute(tool, input, execution).catch(failure));
  }

  #execute(tool: Tool, args: Call["args"], execution: Execution): Promise<ToolResult> {
    const work = () => tool.execute(args, this.#contextOf(execution));
    const isWait = tool.timeoutMs?.(args) === null;
    return isWait ? execution.waiting(work) : execution.limited(this.#timeoutOf(tool, args), work);
  }

  #contextOf(execution: Execution): CallContext {
    const { run, cwd, outputFolder } = this.#assignment;
    const supervisor = this.#supervisor;
    const { started, signal } = execution;
    const { span } = started;
    return {
      ...started,
      cwd,
      outputFolder,
      signal,
      get env() {
        return { ...process.env, PWD: cwd, BROOD_RUN: run, ...carrierToEnv(started.trace) };
      },
      confinement: this.#toolbox.confinement,
      maySearch: this.#toolbox.maySearch,
      stream: (text) => supervisor.stream(span, text),
      lockFile: (path) => supervisor.request("lockFile", { span, path }),
      own: (command) => supervisor.own(command),
      callTool: (name, args) => execution.adopt(this.run({ name, args }, execution)),
    };
  }

  #timeoutOf(tool: Tool, args: Call["args"]): number | null {
    const own = tool.timeoutMs?.(args);
    return own === undefined ? this.#assignment.timeouts.tool : own;
  }
}
