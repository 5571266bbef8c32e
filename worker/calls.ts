import { setTimeout as sleep } from "node:timers/promises";
import ms from "ms";
import { Value } from "typebox/value";
import type { Assignment } from "../protocol/assignment.ts";
import { clipLine } from "../protocol/clip.ts";
import type { ToolCall, ToolResult } from "../protocol/conversation.ts";
import { Countdown } from "../protocol/countdown.ts";
import { messageOf } from "../protocol/errors.ts";
import { limitResult } from "../protocol/result-limit.ts";
import { carrierToEnv, type TraceCarrier } from "../protocol/trace-context.ts";
import type { Supervisor } from "./supervisor.ts";
import type { Toolbox } from "./toolbox.ts";
import { bash } from "./tools/bash.ts";
import type { CallContext, Tool } from "./tools/tool.ts";

/** How long a tool that has timed out may take to stop, and to say what it had. */
const STOP_MS = 4000;

type Call = Pick<ToolCall, "name" | "args" | "fault"> & { id?: string };
type Started = { span: string; toolCallId: string; trace: TraceCarrier };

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

  /** `within` is the span of the call that made this one, if no model did. */
  run(call: Call, within?: string): Promise<ToolResult> {
    const tools = this.#toolbox.offered();
    const tool = tools.find(({ name }) => name === call.name);
    if (!tool)
      return this.#refuse(
        call,
        within,
        `There is no tool "${call.name}". Your tools are: ${tools.map(({ name }) => name).join(", ")}.`,
      );
    const fault = call.fault ?? misfitOf(tool, call.args);
    if (fault) return this.#refuse(call, within, fault);
    return this.#recorded(call, tool, within, async (started) => {
      await this.#checkRules(call, started.span);
      return this.#execute(tool, call.args, started);
    });
  }

  /** One of the user's own commands, such as `verify`. No rule applies to it, but the sandbox does. */
  runCommand(name: string, command: string): Promise<ToolResult> {
    const args = { command };
    return this.#recorded({ name, args }, bash, undefined, (started) => this.#execute(bash, args, started));
  }

  #refuse(call: Call, within: string | undefined, text: string): Promise<ToolResult> {
    return this.#recorded(call, undefined, within, async () => ({ text, isError: true }));
  }

  async #recorded(
    { id, name, args }: Call,
    tool: Tool | undefined,
    within: string | undefined,
    work: (started: Started) => Promise<ToolResult>,
  ): Promise<ToolResult> {
    const started = await this.#supervisor.request("startTool", {
      toolCallId: id,
      tool: name,
      args,
      replaySafe: tool ? (tool.replaySafe ?? false) : true,
      timeoutMs: (tool && this.#timeoutOf(tool, args)) ?? undefined,
      within,
    });
    const whole = await work(started).catch((error): ToolResult => ({ text: messageOf(error), isError: true }));
    const result = { ...whole, text: limitResult(whole.text, this.#assignment.outputFolder) };
    this.#supervisor.endStream(started.span);
    await this.#supervisor.request("endTool", { span: started.span, result });
    return result;
  }

  async #checkRules({ name, args }: Call, span: string): Promise<void> {
    if (this.#assignment.rules.length === 0) return;
    const { judge } = await import("./rules/judge.ts");
    const judgement = await judge(this.#assignment.rules, { tool: name, args }, this.#assignment);
    if (judgement.verdict === "allow") return;
    if (judgement.verdict === "deny") throw new Error(`This call is denied. ${judgement.reason}`);
    const subject = typeof args.command === "string" ? args.command : clipLine(JSON.stringify(args), 2000);
    const isApproved = await this.#supervisor.request("approve", {
      span,
      text: `${name} ${subject}\n${judgement.reason}`,
    });
    if (!isApproved) throw new Error(`This call needs a person's approval, and was denied. ${judgement.reason}`);
  }

  async #execute(tool: Tool, args: Record<string, unknown>, started: Started): Promise<ToolResult> {
    const limitMs = this.#timeoutOf(tool, args);
    const timeout = new AbortController();
    const abandoned = Promise.withResolvers<never>();
    const clock = new Countdown(limitMs, () => {
      timeout.abort(new Error(`This call timed out after ${ms(limitMs ?? 0)}`));
      void sleep(STOP_MS).then(() => abandoned.reject(timeout.signal.reason));
    });
    try {
      return await Promise.race([tool.execute(args, this.#contextOf(started, timeout.signal)), abandoned.promise]);
    } catch (error) {
      throw timeout.signal.aborted ? timeout.signal.reason : error;
    } finally {
      clock.stop();
    }
  }

  #contextOf(started: Started, signal: AbortSignal): CallContext {
    const { run, cwd, outputFolder } = this.#assignment;
    const supervisor = this.#supervisor;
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
      callTool: (name, args) => this.run({ name, args }, span),
    };
  }

  #timeoutOf(tool: Tool, args: Record<string, unknown>): number | null {
    const own = tool.timeoutMs?.(args);
    return own === undefined ? this.#assignment.timeouts.tool : own;
  }
}

function misfitOf({ name, parameters }: Tool, args: unknown): string | undefined {
  if (Value.Check(parameters, args)) return undefined;
  const faults = Value.Errors(parameters, args).map(({ instancePath, message, params }) => {
    const allowed = "allowedValues" in params ? `: ${params.allowedValues.join(", ")}` : "";
    return `${instancePath.slice(1) || "they"} ${message}${allowed}`;
  });
  return `The arguments of ${name} are wrong: ${faults.join("; ")}. Nothing was run.`;
}
