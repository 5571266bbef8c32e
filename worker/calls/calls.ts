import { checkedArguments } from "../../protocol/arguments.ts";
import type { Assignment } from "../../protocol/assignment.ts";
import type { ToolCall, ToolResult } from "../../protocol/conversation.ts";
import type { CallEvent } from "../../protocol/extension.ts";
import { withLoginTokens } from "../../protocol/mcp-login.ts";
import { fits, limitOutput, limitResult } from "../../protocol/result-limit.ts";
import { blankedNameIn, placeholderRefusal, redact } from "../../protocol/secrets.ts";
import type { Approval } from "../../protocol/supervision.ts";
import { carrierToEnv } from "../../protocol/trace-context.ts";
import { messageOf } from "../../system/errors.ts";
import { commandEnvOf } from "../command-env.ts";
import type { Supervisor } from "../supervisor.ts";
import type { Toolbox } from "../toolbox.ts";
import { bash } from "../tools/bash.ts";
import { targetOf } from "../tools/files/paths.ts";
import type { CallContext, Tool } from "../tools/tool.ts";
import { admit } from "./admission.ts";
import { runInOrder } from "./call-order.ts";
import { Execution } from "./execution.ts";
import { SeenFiles } from "./seen-files.ts";

type RequestedCall = Pick<ToolCall, "name" | "args" | "fault"> & { id?: string };
type Outcome = Awaited<ReturnType<Tool["execute"]>>;

/** Where a call comes from: the script of another call, or a reply whose later calls it holds up. */
interface Origin {
  outer?: Execution;
  within?: string;
  position?: number;
  stepAside?: () => void;
}

/** Other tools count milliseconds, and models mix them up. */
const MAX_LIKELY_TIMEOUT_MS = 4 * 3_600_000;

const failure = (error: unknown): ToolResult => ({ text: messageOf(error), isError: true });
const isCommandOutput = (tool?: Tool) => tool?.isBuiltIn && (tool.name === "bash" || tool.name === "jobs");

/** Runs one agent's tool calls. Each is in the journal before it begins, and whatever happens to it is a result. */
export class Calls {
  readonly #assignment: Assignment;
  readonly #toolbox: Toolbox;
  readonly #supervisor: Supervisor;
  readonly #seen: SeenFiles;

  constructor(assignment: Assignment, toolbox: Toolbox, supervisor: Supervisor) {
    this.#assignment = assignment;
    this.#toolbox = toolbox;
    this.#supervisor = supervisor;
    this.#seen = new SeenFiles(assignment.seen);
  }

  async runReply(calls: ToolCall[], onResult: (call: ToolCall, result: ToolResult) => void): Promise<void> {
    const tools = this.#toolbox.offered();
    await runInOrder(
      calls.map((call, position) => {
        // So that jobs are numbered in the order of their calls, and have begun before the next command.
        const startsJob = call.name === "bash" && String(call.args.background) === "true";
        const kind = (!startsJob && tools.find(({ name }) => name === call.name)?.kind) || "alone";
        return {
          kind,
          file: () => (kind === "write" ? targetOf(String(call.args.path), this.#assignment.cwd) : undefined),
          run: async (stepAside) => onResult(call, await this.#run(call, tools, { position, stepAside })),
        };
      }),
    );
    this.#seen.endReply();
  }

  /** One of the user's own commands, such as `verify`. No rule or hook applies to it, but the sandbox does. */
  runCommand(name: "verify" | "setup", command: string, cwd?: string): Promise<ToolResult> {
    const args = cwd === undefined ? { command } : { command, cwd };
    const tool = { ...bash, mayChangeFiles: name !== "setup" }; // What a set-up makes is nobody's work.
    return this.#recorded({ name, args }, bash, {}, (execution) => this.#execute(tool, args, execution));
  }

  /** Records work that no model asked for as a call, which lies `within` the span of the one that it is about. */
  runAside(
    { name, args, timeoutMs, within }: RequestedCall & { timeoutMs: number; within?: string },
    work: (call: CallContext) => Promise<ToolResult>,
  ): Promise<ToolResult> {
    const tool: Tool = { ...bash, timeoutMs: () => timeoutMs, execute: (_, call) => work(call) };
    return this.#recorded({ name, args }, tool, { within }, (execution) => this.#execute(tool, args, execution));
  }

  #run(call: RequestedCall, tools: Tool[], origin: Origin): Promise<ToolResult> {
    const refuse = (text: string) =>
      this.#recorded(call, undefined, origin, (execution) =>
        this.#filtered(call, execution, async () => failure(text)),
      );
    if (call.fault) return refuse(call.fault);
    const tool = tools.find(({ name }) => name === call.name);
    if (!tool)
      return refuse(`There is no tool "${call.name}". Your tools are: ${tools.map(({ name }) => name).join(", ")}.`);
    const { args, error } = checkedArguments(tool, call.args);
    const refusal = error ?? this.#likelyMistakeIn(tool, args);
    if (refusal) return refuse(refusal);
    return this.#recorded({ ...call, args }, tool, origin, (execution) =>
      this.#filtered({ ...call, args }, execution, (event) => this.#guarded(tool, event, execution)),
    );
  }

  #likelyMistakeIn(tool: Tool, args: RequestedCall["args"]): string | undefined {
    const maxMs = Math.max(MAX_LIKELY_TIMEOUT_MS, this.#assignment.timeouts.tool ?? Number.POSITIVE_INFINITY);
    const timeoutMs = tool.timeoutMs?.(args) ?? 0;
    if (timeoutMs > maxMs) {
      return `timeout is in seconds, and ${timeoutMs / 1000} is probably milliseconds: give ${timeoutMs / 1e6}. The most is ${maxMs / 1000}. Nothing was run.`;
    }
    const name = !tool.replaySafe && blankedNameIn(JSON.stringify(args), this.#assignment.secrets);
    return name ? placeholderRefusal(name) : undefined;
  }

  async #recorded(
    { id, name, args }: RequestedCall,
    tool: Tool | undefined,
    { outer, position, stepAside, within = outer?.started.span }: Origin,
    work: (execution: Execution) => Promise<Outcome>,
  ): Promise<ToolResult> {
    const started = await this.#supervisor.rpc("startTool", {
      toolCallId: id,
      position,
      tool: name,
      args,
      replaySafe: tool ? (tool.replaySafe ?? false) : true,
      timeoutMs: (tool && this.#timeoutOf(tool, args)) ?? undefined,
      within,
      isFiltered: this.#toolbox.hooks.filtersResults || undefined,
    });
    const interruption = this.#supervisor.interruptionOf(started.span);
    const execution = new Execution(started, interruption, outer, stepAside);
    const { seen, outputOf, ...whole }: Outcome = started.interruption
      ? failure(started.interruption)
      : await work(execution).catch(failure);
    const text = redact(whole.text, this.#secrets);
    const result = { ...whole, text: (isCommandOutput(tool) ? limitOutput : limitResult)(text, this.#assignment) };
    const how = { isRead: tool?.kind === "read", inScript: outer !== undefined };
    const isCut = how.isRead && !outer && !fits(text);
    const isKnown = seen && !isCut && this.#seen.add(seen, how);
    this.#supervisor.endTool({
      span: started.span,
      result,
      seen: isKnown ? seen : undefined,
      command: execution.command,
      ranWith: execution.ranWith,
      ranMs: execution.ranMs,
      isInterrupted: (whole.isError && (interruption.aborted || started.interruption !== undefined)) || undefined,
    });
    return outer ? whole : result; // A script has no context to spare, and may want to parse all of it.
  }

  /** Whatever comes of `work` passes the `tool_result` hooks. */
  #filtered(
    { name, args }: RequestedCall,
    execution: Execution,
    work: (call: CallEvent) => Promise<Outcome>,
  ): Promise<Outcome> {
    const { hooks } = this.#toolbox;
    const { span, trace } = execution.started;
    const call = execution.eventFor(name, args);
    return hooks.inTrace(trace, async () => {
      const outcome: Outcome = await work(call).catch(failure);
      const { outputOf: command } = outcome;
      // A job must not get its output past a hook on commands.
      const asCommand =
        command !== undefined && hooks.filtersResults && execution.eventFor("bash", { command, background: true });
      const filtered = asCommand && (await hooks.afterCall(asCommand, { text: outcome.text, isError: false }, span));
      // No copy otherwise: an extension finds its `details` by the result itself.
      const whole = filtered ? { ...filtered, isError: filtered.isError || outcome.isError } : outcome;
      const result = await hooks.afterCall(call, whole, execution.hasRun ? span : undefined);
      // What a hook has changed or hidden in a file's text, the model has not seen.
      return { ...result, seen: name !== "read" || result.text.includes(outcome.text) ? outcome.seen : undefined };
    });
  }

  /** Leaves in `call` the input that it was run with. */
  async #guarded(tool: Tool, call: CallEvent, execution: Execution): Promise<Outcome> {
    const args = await this.#admit(tool, call.input, execution);
    if (args !== call.input) execution.ranWith = call.input = args;
    return this.#execute(tool, call.input, execution);
  }

  #admit(tool: Tool, args: RequestedCall["args"], execution: Execution) {
    return admit(tool, args, {
      assignment: this.#assignment,
      viewer: this.#contextOf(tool, execution),
      revise: (input) => this.#toolbox.hooks.beforeCall(execution.eventFor(tool.name, input), execution.started.span),
      approve: (approval) => this.#approve(approval, execution),
    });
  }

  async #approve(approval: Approval, execution: Execution): Promise<boolean> {
    const { span } = execution.started;
    const isAllowed = await execution.waiting(() => this.#supervisor.rpc("approve", { span, ...approval }));
    execution.signal.throwIfAborted(); // An interrupt is no denial.
    return isAllowed;
  }

  async #execute(tool: Tool, args: RequestedCall["args"], execution: Execution): Promise<Outcome> {
    execution.hasRun = true;
    // Not sooner: what a person saves while the call waits for their approval is not its work.
    if (tool.mayChangeFiles)
      await this.#supervisor.rpc("recordChanges", { span: execution.started.span, wholeFolder: true });
    const work = () => tool.execute(args, this.#contextOf(tool, execution));
    const isWait = tool.timeoutMs?.(args) === null;
    const began = performance.now();
    try {
      return await (isWait ? execution.waiting(work) : execution.limited(this.#timeoutOf(tool, args), work));
    } finally {
      execution.ranMs = performance.now() - began;
    }
  }

  #contextOf(tool: Tool, execution: Execution): CallContext {
    const assignment = this.#assignment;
    const { mark, variables, cwd, outputFolder } = assignment;
    const currentSecrets = () => this.#secrets;
    const supervisor = this.#supervisor;
    const { started, signal, stepAside } = execution;
    const { span } = started;
    return {
      ...started,
      cwd,
      mark,
      outputFolder,
      get secrets() {
        return currentSecrets();
      },
      isFiltered: this.#toolbox.hooks.filtersResults,
      signal,
      stepAside,
      hasSeen: (path, content) => this.#seen.extent(path, content, { inScript: execution.outer !== undefined }),
      get env() {
        return { ...commandEnvOf(assignment), PWD: cwd, ...variables, ...carrierToEnv(started.trace) };
      },
      confinement: this.#toolbox.confinement,
      rules: assignment.rules,
      hosts: assignment.sandbox?.network,
      admit: (args) => this.#admit(tool, args, execution),
      approve: (text) => this.#approve({ text }, execution),
      maySearch: this.#toolbox.maySearch,
      stream: (text) => supervisor.stream(span, text),
      lockFile: (path) => supervisor.rpc("lockFile", { span, path }),
      own: (command) => supervisor.own(command),
      noteCommandEnd(end) {
        execution.command = end;
      },
      async startJob(...job) {
        const { Jobs } = await import("../jobs/jobs.ts");
        supervisor.jobs ??= new Jobs(supervisor);
        return supervisor.jobs.start(...job);
      },
      callTool: (name, args) =>
        execution.adopt(this.#run({ name, args }, this.#toolbox.scriptable(), { outer: execution })),
    };
  }

  /** A login's token may be renewed while a command runs. */
  get #secrets() {
    return withLoginTokens(this.#assignment.secrets, this.#assignment.loginsFolder);
  }

  #timeoutOf(tool: Tool, args: RequestedCall["args"]): number | null {
    const own = tool.timeoutMs?.(args);
    return own === undefined ? this.#assignment.timeouts.tool : own;
  }
}
