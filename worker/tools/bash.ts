import { Type } from "typebox";
import { locate } from "./files/paths.ts";
import { type CallContext, tool } from "./tool.ts";

export const bash = tool({
  name: "bash",
  description:
    "Run a command in a new shell, with no input. Returns the end of its output when the shell exits. What it " +
    "starts with & runs until you finish or, in a sandbox, until the shell exits. The calls of one reply take " +
    "effect in their order, but neighbouring commands run side by side: join dependent ones with &&.",
  parameters: Type.Object({
    command: Type.String(),
    cwd: Type.Optional(Type.String({ description: "Default: the working folder" })),
    timeout: Type.Optional(Type.Number({ exclusiveMinimum: 0, description: "Seconds" })),
  }),
  kind: "command",
  mayChangeFiles: true,
  timeoutMs: ({ timeout }) => (timeout === undefined ? undefined : Math.ceil(timeout * 1000)),
  async execute({ command, cwd }, call) {
    const [{ runCommand }, { CommandOutput }] = await Promise.all([
      import("./shell/run-command.ts"),
      import("./shell/command-output.ts"),
    ]);
    const output = new CommandOutput(call);
    const failure = await runCommand(command, cwd ? inFolder(cwd, call) : call, (bytes) => output.append(bytes));
    const text = output.finish(failure);
    return failure === undefined ? { text } : { text, isError: true };
  },
});

function inFolder(folder: string, call: CallContext): CallContext {
  const { path, stats } = locate(folder, call);
  if (!stats.isDirectory()) throw new Error(`${path} is not a folder. Nothing was run.`);
  return { ...call, cwd: path, env: { ...call.env, PWD: path } };
}
