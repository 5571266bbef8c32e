import { type CodemodeResult, CodemodeSandbox, renderToolSignature } from "@earendil-works/pi-codemode";
import { Type } from "typebox";
import type { ToolResult } from "../protocol/conversation.ts";
import { isWait, leadingWithin } from "../protocol/delegation.ts";
import { isRecord } from "../system/is-record.ts";
import { clipLine } from "../system/text/clip.ts";
import { MAX_CALLS_AT_ONCE, Semaphore } from "./calls/semaphore.ts";
import { contentOf, resultOf } from "./content.ts";
import { type CallContext, type Tool, tool } from "./tools/tool.ts";

const MEMORY_BYTES = 128 * 1024 * 1024;
const MAX_CALLS = 1000;
/** Room in the description, which is in every request, for the tools that only a script can call. */
const DECLARATION_CHARACTERS = 16_000;

const DESCRIPTION = `Run JavaScript that calls tools, to chain calls or sift their results. Only what it returns or \
logs reaches you. \`await tools.NAME(args)\` calls any of your tools, gives its text, and throws its error. \
ALL_TOOLS lists each { name, description }. There is nothing else: no files, network, timers or imports.`;

/** `declared` are the tools that the model knows of from this description alone. */
export function codemode(declared: Tool[], scriptable: () => Tool[]): Tool {
  return tool({
    name: "codemode",
    description: [DESCRIPTION, ...declarationsOf(declared)].join("\n"),
    parameters: Type.Object({ code: Type.String({ minLength: 1, description: "The body of an async function" }) }),
    execute: ({ code }, call) => runScript(code, scriptable(), call),
  });
}

async function runScript(code: string, tools: Tool[], call: CallContext): Promise<ToolResult> {
  const excess = new AbortController();
  const semaphore = new Semaphore(MAX_CALLS_AT_ONCE);
  let calls = 0;
  const callTool = async (name: string, args: unknown, over: AbortSignal) => {
    if (++calls > MAX_CALLS) excess.abort(new Error(`A script may make at most ${MAX_CALLS} calls.`));
    const run = () => {
      for (const signal of [over, excess.signal]) signal.throwIfAborted();
      if (!isRecord(args)) throw new Error(`The argument of ${name} must be one object.`);
      return call.callTool(name, args);
    };
    const result = await (isRecord(args) && isWait({ tool: name, args }) ? run() : semaphore.run(run));
    if (result.isError) throw new Error(result.text);
    return result.images ? { text: result.text, images: contentOf(result).slice(1) } : result.text;
  };

  const sandbox = new CodemodeSandbox({
    // The call's own clock is the limit, because it stands still while agents or a person are waited for.
    timeoutMs: Number.POSITIVE_INFINITY,
    memoryLimitBytes: MEMORY_BYTES,
    tools: tools.map((tool) => ({
      name: tool.name,
      description: declarationOf(tool),
      execute: (args, { signal }) => callTool(tool.name, args ?? {}, signal),
    })),
  });
  const signal = AbortSignal.any([call.signal, excess.signal]);
  try {
    return reportOf(await sandbox.execute(code, { signal }), signal);
  } finally {
    await sandbox.close();
  }
}

/** What was logged, and then the value or the error. */
function reportOf(outcome: CodemodeResult, signal: AbortSignal): ToolResult {
  const withEnding = (text?: string) => resultOf([...outcome.output, ...(text ? [{ type: "text", text }] : [])]);
  if (!outcome.ok) {
    const { name = "Error", message, stack = "" } = outcome.error;
    const problem = stack.includes(message) ? stack : `${name}: ${message}\n${stack}`;
    return { ...withEnding(signal.aborted ? signal.reason.message : problem.trim()), isError: true };
  }
  const result = withEnding(typeof outcome.value === "string" ? outcome.value : JSON.stringify(outcome.value));
  return { ...result, text: result.text || "[The script returned nothing.]" };
}

function declarationsOf(tools: Tool[]): string[] {
  const shown = leadingWithin(DECLARATION_CHARACTERS, tools.map(declarationOf), (line) => line);
  const rest = tools.length - shown.length;
  return rest > 0 ? [...shown, `${rest} more are in ALL_TOOLS.`] : shown;
}

function declarationOf({ name, description, parameters }: Tool): string {
  const signature = renderToolSignature({ name, inputSchema: { ...parameters }, outputSchema: { type: "string" } });
  return `// ${clipLine(description, 300)}\ntools.${signature}`;
}
