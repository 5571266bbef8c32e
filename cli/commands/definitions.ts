import type { Command } from "commander";
import { define } from "../program.ts";
import { withConverseFlags } from "./converse-flags.ts";
import { commandLine, portNumber, seqNumber, wholeNumber, withRunFlags, withSettingFlags } from "./flags.ts";
import { addPoolCommands } from "./pool-definitions.ts";

const TRUST_RUN = "let an imported run use the commands, workflow and settings that it names";

/** Every command, in the order of `brood --help`. */
export function addCommands(program: Command): Command {
  addStarting(program.commandsGroup("Start work:"));
  addInspecting(program.commandsGroup("Look at a run:"));
  addControlling(program.commandsGroup("Step in:"));
  addChanging(program.commandsGroup("Keep work or take it back:"));
  addMoving(program.commandsGroup("Move a run:"));
  addPoolCommands(program.commandsGroup("Use many machines:"));
  addUpkeep(program.commandsGroup("Set up and tidy:"));
  return program.helpCommand("help [command]", "Show a command's help");
}

function addStarting(program: Command): void {
  define(program, "demo", {
    summary: "Watch agents fix a sample project, through a stall and a crash",
    details: "Only the model is scripted. It needs no key and no network, and reads none of your settings.",
    examples: ["brood demo"],
    load: async () => (await import("../demo/command.ts")).demo,
  }).option("--json", "print the events in place of the answer");

  withRunFlags(
    define(program, "run [task] [-]", {
      summary: "Run a task and print its answer",
      details:
        "Standard input is the task when none is given, and is added to the task after -. " +
        "A task `/name args` expands a prompt template.",
      examples: ['brood run "Find out why the build fails"', 'git diff | brood run "Review this" - --read-only'],
      load: async () => (await import("./start.ts")).run,
    }),
  ).option("--workflow <file>", "give the task to this workflow module in place of a lead");

  withRunFlags(
    define(program, "batch <file>", {
      summary: "Run each task in a file, and print a JSON line for each",
      details:
        "A task is a line of a text file, a JSON record on a line of its own, or a row of a CSV file. " +
        "A record or a row has a task, and may have an id, agent, model, cwd and verify.",
      examples: ["brood batch tasks.txt --concurrency 4 > results.jsonl"],
      load: async () => (await import("./start.ts")).batch,
    }),
  );

  withRunFlags(
    define(program, "resume [run]", {
      summary: "Continue a suspended or failed run",
      details: "It goes on in the folder where it began, and keeps its flags unless they are given anew.",
      examples: [
        "brood resume --max-cost 20",
        "brood resume --all",
        'brood resume last --message "Now add tests"',
        'brood resume migration --fresh --message "Keep the old export as an alias"',
      ],
      load: async () => (await import("./start.ts")).resume,
    })
      .option("--all", "resume, detached, every run whose supervisor died, and print their ids")
      .option("--message <text>", "for the lead, or for a batch's tasks that failed; a finished run needs one")
      .option("--fresh", "start a batch's failed tasks over, from clean files, with the message added to each")
      .option("--restore", "put back work that is missing from your files")
      .option("--allow-missing", "go on without work that is missing")
      .option("--trust-run", TRUST_RUN),
  );

  withRunFlags(
    define(program, "fork [run]", {
      summary: "Start a new run from an earlier point in a run",
      details:
        "The new lead has the old one's conversation as it stood at that event. Files are not rolled back: `brood undo --after` does that.",
      examples: ['brood fork last --at 42 --message "Try it without the cache"'],
      load: async () => (await import("./start.ts")).fork,
    })
      .requiredOption("--at <seq>", "the event's `seq`, as `brood show` prints it", wholeNumber)
      .option("--message <text>", "a message for the new lead")
      .option("--trust-run", TRUST_RUN),
  );

  withSettingFlags(
    define(program, "mcp", {
      summary: "Let another agent delegate to Brood, over MCP",
      details: "It serves on standard input and output. Each task is a run of its own, with these flags.",
      examples: ["claude mcp add brood -- brood mcp --max-cost 5"],
      load: async () => (await import("../mcp/command.ts")).mcp,
    }),
  );

  withConverseFlags(
    define(program, "converse", {
      summary: "Talk with a lead in the dashboard, as `brood` alone does on a terminal",
      examples: ["brood", "brood --continue", "brood --model ollama/qwen3 --read-only"],
      load: async () => (await import("./converse.ts")).converse,
      hidden: true,
    }),
  );

  define(program, "supervise", {
    summary: "The background process of --detach",
    examples: ['brood run --detach "Upgrade the dependencies"'],
    load: async () => (await import("./start.ts")).supervise,
    hidden: true,
  });

  define(program, "watchdog", {
    summary: "The background process of --keep-alive",
    examples: ['brood run --keep-alive "Upgrade the dependencies"'],
    load: async () => (await import("./start.ts")).watchdog,
    hidden: true,
  });
}

function addInspecting(program: Command): void {
  define(program, "ls", {
    summary: "List all runs, newest first",
    examples: ["brood ls", "brood ls --here --live", "brood ls --json | jq -r '.[].run'"],
    load: async () => (await import("./ls.ts")).ls,
  })
    .option("--here", "only this project's runs")
    .option("--live", "only those that are running, or will be resumed by themselves")
    .option("--json", "print an array");

  define(program, "status [run]", {
    summary: "Show a run's tree of agents, and what it needs from you",
    examples: ["brood status", "brood status last --json"],
    load: async () => (await import("./status.ts")).status,
  }).option("--json", "print an object");

  define(program, "watch [run]", {
    summary: "Open the dashboard on a live or finished run",
    details: "q leaves without touching the run. Off a terminal it prints plain lines until the run ends.",
    examples: ["brood watch", "brood watch --all"],
    load: async () => (await import("./inspect.ts")).watch,
  }).option("--all", "show every run on one screen, those that need you first");

  define(program, "web", {
    summary: "Serve a page that shows and controls all runs",
    details: "Its first line of output is the page's address, with a token that lasts until it stops.",
    examples: ["brood web", "brood web --port 8080"],
    load: async () => (await import("./web.ts")).web,
  })
    .option("--port <n>", "default: 7330, or any free one if that is taken; 0 picks one", portNumber)
    .option("--host <host>", "the address to listen on (default: 127.0.0.1)");

  define(program, "show <run> <agent>", {
    summary: "Show one agent's conversation",
    examples: ["brood show last 1.2"],
    load: async () => (await import("./show.ts")).show,
  }).option("--json", "print an array of messages and replies");

  define(program, "diff [run] [agent]", {
    summary: "Print what a run changed in your files, as a patch",
    details:
      "With an agent: what it and all below it changed, wherever they worked. What the patch lacks is said on standard error.",
    examples: ["brood diff", "brood diff last 1.2 --stat", "brood diff > run.patch"],
    load: async () => (await import("./changes.ts")).diff,
  })
    .option("--stat", "print only the files, with their counts of lines")
    .option("--json", "print an object");

  define(program, "events [run]", {
    summary: "Print a run's journal as JSON Lines",
    examples: [`brood events --follow | jq 'select(.type == "recovery")'`],
    load: async () => (await import("./inspect.ts")).events,
  }).option("-f, --follow", "go on until the run ends");

  define(program, "wait [run]", {
    summary: "Wait for a run to end, then print and exit as `run` would",
    examples: ['id=$(brood run --detach "Fix the tests") && brood wait "$id"'],
    load: async () => (await import("./inspect.ts")).wait,
  }).option("--json", "print the events in place of the answer");

  define(program, "report [run]", {
    summary: "Write a run as one HTML page, or as a summary in Markdown",
    details: "The page has its outcome, costs and conversations. The summary fits a pull request or a CI job's page.",
    examples: ["brood report last -o run.html", 'brood report last --format md >> "$GITHUB_STEP_SUMMARY"'],
    load: async () => (await import("./report.ts")).report,
  })
    .option("-o, --output <file>", "the file to write, or - for standard output, which is the default for md")
    .option("--format <format>", "html or md; a file name that ends in .md implies md");

  define(program, "usage", {
    summary: "Add up cost, tokens, time and success over stored runs",
    examples: ["brood usage --since 7d", "brood usage --here --by prompt --json"],
    load: async () => (await import("./usage.ts")).usage,
  })
    .option("--since <duration>", "only what was done in this time, such as 12h or 30d")
    .option("--by <key>", "model, agent, name, day or prompt", "model")
    .option("--here", "only this project's runs")
    .option("--json", "print an array");

  define(program, "trace [run]", {
    summary: "Export a stored run's spans to an OpenTelemetry collector",
    details: "The spans have the ids and times that they had live. The standard OTEL_* variables name the collector.",
    examples: ["OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4318 brood trace last"],
    load: async () => (await import("./inspect.ts")).trace,
  });
}

function addControlling(program: Command): void {
  define(program, "steer <run> <agent> <text>", {
    summary: "Give an agent a message before its next model request",
    details: "If it is waiting for children, the wait ends and they go on in the background.",
    examples: ['brood steer last 1.2 "Leave the migrations alone"'],
    load: async () => (await import("./control.ts")).steer,
  }).option("--follow-up", "hold the message until the agent would otherwise end");

  define(program, "interrupt <run> <agent> [text]", {
    summary: "Stop an agent's open request or running calls",
    details:
      "The calls get their output so far, and the text is its next message. Its worker, jobs and children go on.",
    examples: ['brood interrupt last 1.2 "Skip the slow tests"'],
    load: async () => (await import("./control.ts")).interrupt,
  });

  define(program, "pause <run> [agent]", {
    summary: "Hold an agent and all below it, or the whole run, before the next model request",
    details: "What has begun goes on to its end, and jobs keep running. A pause survives a crash and a resume.",
    examples: ["brood pause last 1.2", "brood pause last"],
    load: async () => (await import("./control.ts")).pause,
  });

  define(program, "unpause <run> [agent]", {
    summary: "Let paused agents go on",
    examples: ["brood unpause last 1.2", "brood unpause last"],
    load: async () => (await import("./control.ts")).unpause,
  });

  define(program, "answer <run> <request> <text>", {
    summary: "Answer a question, or allow or deny a call",
    details:
      "`brood status` shows the requests that wait, with their ids. For an approval, `always` allows the call and lifts the rule that asked, for the rest of the run.",
    examples: ["brood answer last r1 allow", "brood answer last r1 always", 'brood answer last r2 "Use port 8443"'],
    load: async () => (await import("./control.ts")).answer,
  });

  define(program, "restart <run> <agent>", {
    summary: "Replace a live agent's worker, keeping its conversation",
    examples: ["brood restart last 1.2 --model ollama/qwen3"],
    load: async () => (await import("./control.ts")).restart,
  }).option("--model <model>", "go on with this model");

  define(program, "compact <run> <agent> [instructions]", {
    summary: "Shorten an agent's conversation before its next model request",
    examples: ['brood compact last 1 "Keep the list of failing tests"'],
    load: async () => (await import("./control.ts")).compact,
  });

  define(program, "suspend [run]", {
    summary: "Stop a live run so that it can be resumed",
    details: "It returns once the run has stopped. Without a grace, running requests and calls are interrupted.",
    examples: ["brood suspend", "brood suspend last --grace 2m"],
    load: async () => (await import("./control.ts")).suspend,
  }).option("--grace <duration>", "start nothing new, and let running requests and calls finish for this long");

  define(program, "abort <run> [agent]", {
    summary: "End an agent and all below it, or the whole run",
    examples: ["brood abort last 1.2", "brood abort last"],
    load: async () => (await import("./control.ts")).abort,
  });
}

function addChanging(program: Command): void {
  define(program, "merge <run> [agent]", {
    summary: "Apply the work of an agent in a worktree to your files, or commit it to a branch",
    details:
      "With no agent: that of every top-level agent that succeeded, in order. It makes no commit, and changes all of the files or none. " +
      "With --branch it makes a commit for each agent there instead, and your files stay as they are.",
    examples: [
      "brood merge last",
      "brood merge last 1.2 --markers",
      'brood merge last --branch migration --verify "npm test"',
    ],
    load: async () => (await import("./changes.ts")).merge,
  })
    .option("--markers", "leave conflict markers in place of refusing")
    .option("--branch <name>", "commit the work to this branch, which is made if there is none")
    .option("--verify <command>", "with --branch: must exit 0 after each commit, or that is left out", commandLine);

  define(program, "undo <run> [agent]", {
    summary: "Take a run's or an agent's changes back out of your files",
    details: "All other changes stay. It lists what it takes back, and changes all of the files or none.",
    examples: ["brood undo last 1.2", "brood undo last 1.2 --redo", "brood undo last --after 42"],
    load: async () => (await import("./changes.ts")).undo,
  })
    .option("--after <seq>", "only the changes after this event, as `brood show` numbers them", seqNumber)
    .option("--redo", "put back what has been undone")
    .option("--uncertain", "also take back the changes that may be someone else's");
}

function addMoving(program: Command): void {
  define(program, "export [run]", {
    summary: "Write a stopped run as one file",
    details: "It holds the journal, the long outputs, and the project's files as the run saw and left them.",
    examples: ["brood export last -o ../run.brood"],
    load: async () => (await import("./travel.ts")).exportRun,
  })
    .requiredOption("-o, --output <file>", "the file to write")
    .option("--with-secrets", "write it even if a file in it holds a known secret");

  define(program, "import <file>", {
    summary: "Take an exported run into this project, and print its id",
    details: "It changes none of your files. The run goes on in worktrees, and `brood merge` brings you its work.",
    examples: ['brood resume "$(brood import ../run.brood)"'],
    load: async () => (await import("./travel.ts")).importRun,
  });
}

function addUpkeep(program: Command): void {
  define(program, "doctor", {
    summary: "Check the set-up, and list the agents, skills and templates that were found",
    details: "It contacts the providers in use and the collector, and asks no model anything. It exits 1 on a fault.",
    examples: ["brood doctor"],
    load: async () => (await import("../doctor/doctor.ts")).doctor,
  });

  define(program, "models", {
    summary: "List the models that can be used, with window, price, effort levels and image support",
    details: "A hosted provider counts once its key is set. Ollama and your own providers are asked for their lists.",
    examples: ["brood models", "brood models --json | jq -r '.[].name'"],
    load: async () => (await import("./models.ts")).models,
  }).option("--json", "print an array");

  define(program, "trust", {
    summary: "Let this project's own settings start programs and name providers",
    details: "It prints what that allows, and holds until any of it changes.",
    examples: ["brood trust"],
    load: async () => (await import("./trust.ts")).trust,
  });

  define(program, "add <source>", {
    summary: "Install a Claude Code plugin, a Pi package or a plain folder for this user",
    details:
      "source is a path, a git URL or npm:NAME. After a URL, //FOLDER names a folder or a marketplace's plugin, and #REF a branch, tag or commit. " +
      "No install script runs. It prints what the package would run. Add it again to update it.",
    examples: [
      "brood add ../review-kit",
      "brood add npm:@acme/agents",
      "brood add https://github.com/acme/plugins//review#v2",
    ],
    load: async () => (await import("./packages.ts")).add,
  });

  define(program, "remove <name>", {
    summary: "Remove a package that `brood add` installed",
    examples: ["brood remove review-kit"],
    load: async () => (await import("./packages.ts")).remove,
  });

  define(program, "login <server>", {
    summary: "Log in to an MCP server, by OAuth",
    details: "It prints an address to open in a browser. Only you can read the tokens that it stores.",
    examples: ["brood login tracker"],
    load: async () => (await import("./login.ts")).login,
  });

  define(program, "prune", {
    summary: "Delete old runs that have ended, and branches whose work has landed",
    examples: ["brood prune --older-than 30d", "brood prune --branches"],
    load: async () => (await import("./prune.ts")).prune,
  })
    .option("--older-than <duration>", "how long ago a run's last event must be, such as 12h or 30d")
    .option("--suspended", "also delete runs that are suspended, or whose supervisor died")
    .option("--branches", "remove Brood's branches in this repository whose work has landed, and name the others");
}
