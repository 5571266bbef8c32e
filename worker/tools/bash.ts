import { Type } from "typebox";
import { locate } from "./files/paths.ts";
import { type CallContext, tool } from "./tool.ts";

export const bash = tool({
  name: "bash",
  description:
    "Run a command in a new shell, with no input. Returns the end of its output when the shell exits. For a server " +
    "or a long wait use background, not &. The calls of one reply take effect in their order, but neighbouring " +
    "commands run side by side: join dependent ones with &&.",
  parameters: Type.Object({
    command: Type.String(),
    cwd: Type.Optional(Type.String({ description: "Default: the working folder" })),
    timeout: Type.Optional(Type.Number({ exclusiveMinimum: 0, description: "Seconds" })),
    background: Type.Optional(Type.Boolean({ description: "Start it as a job, and return at once" })),
  }),
  kind: "command",
  mayChangeFiles: true,
  timeoutMs: ({ timeout }) => inMilliseconds(timeout),
  async execute({ command, cwd, timeout, background }, given) {
    const call = cwd ? inFolder(cwd, given) : given;
    if (background) {
      const job = await call.startJob(command, call, inMilliseconds(timeout) ?? null);
      return { text: `Job ${job} has started. Its end comes as a message, unless you wait for it with \`jobs\`.` };
    }
    const [{ runCommand }, { CommandOutput }] = await Promise.all([
      import("./shell/run-command.ts"),
      import("./shell/command-output.ts"),
    ]);
    const output = new CommandOutput(call);
    const failure = await runCommand(command, call, (bytes) => output.append(bytes));
    const text = output.finish(failure);
    return failure === undefined ? { text } : { text, isError: true };
  },
});

const inMilliseconds = (seconds?: number) => (seconds === undefined ? undefined : Math.ceil(seconds * 1000));

function inFolder(folder: string, call: CallContext): CallContext {
  const { path, stats } = locate(folder, call);
  if (!stats.isDirectory()) throw new Error(`${path} is not a folder. Nothing was run.`);
  return { ...call, cwd: path, env: { ...call.env, PWD: path } };
}
