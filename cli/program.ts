import { resolve } from "node:path";
import { Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { UsageError } from "../system/errors.ts";
import { tell } from "./output/print.ts";

/** What a command's function is given. `-C` has taken effect, so `cwd` is also the process's own folder. */
export interface Invocation<Options = unknown, Args = (string | undefined)[]> {
  cwd: string;
  args: Args;
  /** `config` is an absolute path. */
  options: Options & { config?: string };
}

/** Resolves to the exit status, or to nothing for 0. */
type Implementation = (invocation: never) => Promise<unknown>;

const AFTER_COMMANDS = `
With no command, on a terminal:
  brood                 Talk with a lead; it takes flags such as --model
  brood -c, --continue  Reopen this project's last conversation
  brood --resume [run]  Reopen that conversation, or pick one from a list

Try \`brood demo\`, then \`brood run "TASK"\`. \`brood COMMAND --help\` shows an example.`;

export function createProgram(): Command {
  return withCommonOptions(new Command("brood"))
    .description("Runs a tree of AI agents under supervision: every child visible, controllable and recoverable.")
    .version(manifest.version)
    .enablePositionalOptions()
    .exitOverride()
    .configureHelp({ subcommandTerm: (command) => command.name() })
    .configureOutput({ outputError: (text) => tell(text.replace(/^error/, "brood").trimEnd()) })
    .showHelpAfterError("`brood --help` lists the commands.")
    .addHelpText("after", AFTER_COMMANDS);
}

/** Adds a command, such as `show <run> <agent>`. Its file is loaded only when it runs. */
export function define(
  program: Command,
  usage: string,
  about: { summary: string; details?: string; examples: string[]; load(): Promise<Implementation>; hidden?: boolean },
): Command {
  const command = program.command(usage, { hidden: about.hidden });
  const notes = [
    about.details,
    /[<[]run[>\]]/.test(usage) &&
      "run is a run's id, a unique prefix of one, its --name, or `last`: this project's newest.",
  ];
  const quoting = /task|text|instructions/.test(usage)
    ? " Quote a text, and put -- before one that starts with -."
    : "";
  return withCommonOptions(command)
    .summary(about.summary)
    .description([`${about.summary}.`, ...notes.filter(Boolean)].join("\n\n"))
    .addHelpText("after", listExamples(about.examples))
    .showHelpAfterError(`See \`${pathOf(command)} --help\`.${quoting}`)
    .action(async () => {
      // An agent's `pkill -f WORD` must not find Brood by a word of its task.
      process.title = pathOf(command);
      const invocation = readInvocation(command);
      const status = await (await about.load())(invocation as never);
      if (typeof status === "number") process.exitCode = status;
    });
}

/** Adds a command that only has others under it, such as `pool`. */
export function defineGroup(
  program: Command,
  name: string,
  about: { summary: string; details: string; examples: string[] },
): Command {
  const group = program.command(name);
  return withCommonOptions(group)
    .summary(about.summary)
    .description(`${about.summary}.\n\n${about.details}`)
    .helpCommand("help [command]", "Show a command's help")
    .addHelpText("after", listExamples(about.examples))
    .showHelpAfterError(`\`${pathOf(group)} --help\` lists its commands.`);
}

const listExamples = (examples: string[]) => `\nExamples:\n${examples.map((example) => `  ${example}`).join("\n")}`;

/** From `brood` down to the command. */
const lineOf = (command: Command): Command[] => [...(command.parent ? lineOf(command.parent) : []), command];

const pathOf = (command: Command) =>
  lineOf(command)
    .map((each) => each.name())
    .join(" ");

function withCommonOptions(command: Command): Command {
  return command
    .optionsGroup("Common options:")
    .option("-C <dir>", "work as if started in this folder")
    .option("--config <file>", "settings that win over the user's and the project's")
    .helpOption("-h, --help", "show this help")
    .optionsGroup("Options:");
}

function readInvocation(command: Command): Invocation {
  const { C: folder, config, ...options } = Object.assign({}, ...lineOf(command).map((each) => each.opts()));
  try {
    if (folder !== undefined) process.chdir(folder);
  } catch (error) {
    throw new UsageError(
      `Cannot enter ${folder} (${(error as NodeJS.ErrnoException).code}). Give -C a folder that exists.`,
    );
  }
  return {
    cwd: process.cwd(),
    args: command.processedArgs,
    options: config === undefined ? options : { ...options, config: resolve(config) },
  };
}
