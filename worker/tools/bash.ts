import { Type } from "typebox";
import { CommandOutput } from "./shell/command-output.ts";
import { tool } from "./tool.ts";

export const bash = tool({
  name: "bash",
  description:
    "Run a command in a new shell in the working folder, with no input. Returns the end of its output when the " +
    "shell exits. What it starts with & runs until you finish or, in a sandbox, until the shell exits.",
  parameters: Type.Object({
    command: Type.String(),
    timeout: Type.Optional(Type.Number({ exclusiveMinimum: 0, description: "Seconds" })),
  }),
  timeoutMs: ({ timeout }) => (timeout === undefined ? undefined : Math.ceil(timeout * 1000)),
  async execute({ command }, call) {
    const { runCommand } = await import("./shell/run-command.ts");
    const output = new CommandOutput(call);
    const failure = await runCommand(command, call, (bytes) => output.append(bytes));
    const text = output.finish(failure);
    return failure === undefined ? { text } : { text, isError: true };
  },
});
