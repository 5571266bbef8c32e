import type { Assignment } from "../../protocol/assignment.ts";
import type { CommandHook } from "../../protocol/command-hooks.ts";
import type { Conversation } from "../../protocol/conversation.ts";
import { limitResult } from "../../protocol/result-limit.ts";
import { messageOf } from "../../system/errors.ts";
import { clipLine, clipMiddle } from "../../system/text/clip.ts";
import type { Calls } from "../calls/calls.ts";
import type { Supervisor } from "../supervisor.ts";
import { runCommand } from "../tools/shell/run-command.ts";
import type { CallContext } from "../tools/tool.ts";
import { agentTypeOf } from "./claude-call.ts";
import { type HookExit, type HookOutput, readOutput } from "./hook-output.ts";
import { placementOf } from "./placement.ts";
import { splitVariables, withVariablesFile } from "./session-variables.ts";
import { Transcript } from "./transcript.ts";

/** Room for the whole of a command's output, which a hook may hand back with a secret taken out. */
const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;

export interface HookHost {
  assignment: Assignment;
  conversation(): Conversation;
  runAside: Calls["runAside"];
  supervisor: Supervisor;
}

/** Runs one hook at a time, as a call of its own. So it is in the journal and the trace, and so is what it changes. */
export class HookRunner {
  readonly #host: HookHost;
  readonly #transcript: Transcript;

  constructor(host: HookHost) {
    this.#host = host;
    this.#transcript = new Transcript(host.assignment);
  }

  /** `within` is the span of the call that the hook is about. */
  async run(hook: CommandHook, fields: object, within?: string): Promise<HookOutput> {
    const { assignment, conversation, runAside, supervisor } = this.#host;
    const { event, command, timeoutMs, source } = hook;
    let output: HookOutput | undefined;
    const result = await runAside({ name: `hook:${event}`, args: { command }, timeoutMs, within }, async (call) => {
      const exit = await this.#transcript.during(conversation(), () => this.#execute(hook, fields, call));
      output = readOutput(event, exit, { isSandboxed: assignment.sandbox !== null });
      const { blocked, halted, broken, error, question, context, updatedInput } = output;
      const change = updatedInput && `Changed the call to ${JSON.stringify(updatedInput)}`;
      // Not all that it printed: a hook may echo a result, from which a later one takes a secret.
      const problem = broken ?? halted ?? blocked ?? error;
      return { text: problem ?? question ?? change ?? context ?? "Passed.", isError: problem !== undefined };
    });
    output ??= { broken: result.text };
    const { message, error, broken, context, blocked, halted } = output;
    if (message) supervisor.warn(`The ${event} hook of ${source} says: ${clipMiddle(message, 2000)}`);
    if (error ?? broken)
      supervisor.warn(`The ${event} hook of ${source} failed: ${clipLine(error ?? broken ?? "", 300)}`);
    const limited = (text?: string) => text && limitResult(text, assignment);
    if (hook.isAsync) return { context: limited([context, blocked].filter(Boolean).join("\n")) };
    return { ...output, context: limited(context), blocked: limited(blocked), halted: limited(halted) };
  }

  async #execute(hook: CommandHook, fields: object, call: CallContext): Promise<HookExit> {
    const { assignment } = this.#host;
    const { run, agent, names, isChild } = assignment;
    const input = JSON.stringify({
      session_id: run,
      transcript_path: this.#transcript.path,
      cwd: assignment.cwd,
      permission_mode: "default",
      hook_event_name: hook.event,
      // Hooks tell a child from the lead by these.
      ...(isChild && { agent_id: agent, agent_type: agentTypeOf(names[0]) }),
      ...(hook.event === "SubagentStop" && { agent_transcript_path: this.#transcript.path }),
      ...fields,
    });
    const { command: placed, cwd, projectDir } = placementOf(hook, assignment);
    const env = { ...call.env, ...hook.variables, CLAUDE_PROJECT_DIR: projectDir, PWD: cwd };
    const [stdout, stderr, overflow] = [[] as Buffer[], [] as Buffer[], new AbortController()];
    let bytes = 0;
    const into = (pieces: Buffer[]) => (piece: Buffer) => {
      bytes += piece.length;
      if (bytes <= MAX_OUTPUT_BYTES) pieces.push(piece);
      else overflow.abort(new Error("It printed over 16 MB"));
    };
    let status: number | undefined;
    const own: CallContext = {
      ...call,
      cwd,
      env,
      signal: AbortSignal.any([call.signal, overflow.signal]),
      noteCommandEnd(end) {
        status = end.exitStatus;
        call.noteCommandEnd(end);
      },
    };
    const isStart = hook.event === "SessionStart";
    const command = isStart ? withVariablesFile(placed) : placed;
    const failure = await runCommand(command, own, into(stdout), { input, onError: into(stderr) }).catch(messageOf);
    if (overflow.signal.aborted) return { failure: messageOf(overflow.signal.reason), stdout: "", stderr: "" };
    const printed = Buffer.concat(stdout).toString();
    return {
      status,
      failure,
      stdout: isStart ? await this.#takeVariables(printed) : printed,
      stderr: Buffer.concat(stderr).toString(),
    };
  }

  /** Resolves to the rest of the output. */
  async #takeVariables(output: string): Promise<string> {
    const { assignment, supervisor } = this.#host;
    const { printed, variables } = splitVariables(output);
    if (Object.keys(variables).length === 0) return printed;
    const kept = await supervisor.rpc("keepVariables", { variables });
    Object.assign(assignment.variables, kept.variables);
    Object.assign(assignment.secrets, kept.secrets);
    return printed;
  }
}
