import { type Static, Type } from "typebox";
import { HOOK_EVENTS } from "../../protocol/command-hooks.ts";
import { EFFORTS } from "../../protocol/effort.ts";
import { NOTICE_EVENTS } from "../../protocol/notice.ts";
import { McpEntry } from "./mcp/entry.ts";
import { byName, count, delay, duration, orNone, scalar, section, text, texts } from "./schema-parts.ts";

export const PROGRAMS = ["claude", "pi"] as const;

const dollars = Type.Number({ minimum: 0, title: "a number of US dollars" });
const Price = Type.Object(
  { input: dollars, cachedInput: Type.Optional(dollars), cacheWrite: Type.Optional(dollars), output: dollars },
  { additionalProperties: false, description: "USD a million tokens. A cache price that is left out is `input`." },
);
export type Price = Static<typeof Price>;

const modelFacts = { contextWindow: count(1, "In tokens."), price: Price };
const ProviderEntry = section({
  api: Type.Enum(["anthropic", "openai-chat", "openai-responses"]),
  baseUrl: text("As that API's SDK takes it."),
  apiKeyEnv: text("The name of the environment variable that holds the key."),
  headers: byName(scalar, "Sent with each request. A value can name a variable, as an MCP server's can."),
  cacheTtl: orNone(
    duration(),
    "How long this server keeps a prompt cache. Null never refreshes one. Default: 5m for anthropic, else null.",
  ),
  ...modelFacts,
  models: byName(section(modelFacts), "A window or a price for one model."),
});
export type ProviderEntry = Static<typeof ProviderEntry>;

const turns = count(1, "Model replies for one agent, for each message it is given. Default: 200.");
const agentTimeouts = {
  heartbeat: duration("The worker says nothing. Default: 30s."),
  modelSilence: orNone(duration(), "No bytes from the model. Doubles each time a request times out. Default: 2m."),
  modelProgress: orNone(duration(), "Bytes from the model, but no content. Default: 10m."),
  tool: orNone(duration(), "One tool call, unless it names its own limit. Default: 10m."),
  agent: orNone(duration(), "One agent, less its time queued or waiting for a person. Default: none."),
};
const retry = section({
  attempts: count(1, "Requests to one model for one reply, in all. Default: 8."),
  baseDelay: delay("The first wait, which then grows. Default: 1s."),
  maxDelay: delay("The longest wait, unless the server asks for more. Default: 60s."),
  restarts: count(0, "Worker restarts in a row, with no model reply between them. Default: 3."),
  fallbackModels: texts("Take over, in order, when a model's retries, key or quota are spent."),
});
const permissions = section(
  {
    deny: texts("Calls that are refused, such as `bash(git push*)`."),
    ask: texts("Calls that wait for a person's approval."),
    allow: texts("Exceptions to the `ask` rules beside them."),
  },
  "Rules add up across settings files and down the tree of agents.",
);
const hooks = byName(Type.Unknown(), "Commands by event, in the shape of Claude Code's settings.json.");

export const AgentEntry = section({
  description: Type.String({ description: "Tells other agents when to delegate to this one." }),
  prompt: Type.String({ description: "Without one, the entry adjusts the agent that already has this name." }),
  tools: texts("All the tools it has, or parts such as `bash(git *)`. Default: the default tools."),
  disallowedTools: texts("Tools, or parts of them, that it does not have."),
  skills: texts("Skills whose text it starts with."),
  model: text("`provider/id` or an alias. Default: its parent's."),
  effort: Type.Enum(EFFORTS),
  runtime: text("A key of `runtimes`. Default: Brood's own worker."),
  isolation: Type.Enum(["worktree"]),
  verify: text("A command that must exit 0 before the agent may succeed."),
  limits: section({ turns }),
  timeouts: section(agentTimeouts),
  retry,
  permissions,
  hooks,
});
export type AgentEntry = Static<typeof AgentEntry>;

export const SettingsFile = section({
  $schema: Type.String(),
  model: text("`provider/id` or an alias. Default: chosen by which key is in the environment."),
  effort: Type.Enum(EFFORTS),
  modelAliases: byName(text(), "Bare names for models."),
  providers: byName(
    ProviderEntry,
    "anthropic, openai, openrouter, google, deepseek, groq, mistral, xai and ollama are built in.",
  ),
  limits: section({
    concurrency: count(1, "Agents at work at once. Default: 8."),
    depth: count(0, "Levels below a top-level agent. Default: 3."),
    agents: count(0, "Delegated agents below one top-level agent. Default: 200."),
    turns,
    repeats: count(1, "The same calls with the same results, before a warning. Default: 5."),
    tokens: orNone(count(1), "Input and output of the whole run, across resumes. Default: none."),
    cost: orNone(
      Type.Number({ exclusiveMinimum: 0, title: "a number of US dollars above zero" }),
      "USD for the whole run, across resumes. Default: none.",
    ),
  }),
  timeouts: section({
    ...agentTimeouts,
    run: orNone(duration(), "From the start or the latest resume. Default: none."),
    ask: orNone(duration(), "After this, an open question is declined and an approval denied. Default: none."),
    stuck: orNone(duration(), "An agent that has got nowhere for this long counts as stuck. Default: 5m."),
  }),
  notify: section(
    {
      command: orNone(text(), "Runs in the run's folder, and gets each notice as a line of JSON on standard input."),
      url: orNone(text(), "Gets each notice as JSON in a POST. It can name a variable, as an MCP server's can."),
      on: Type.Array(Type.Enum(NOTICE_EVENTS), { description: "What a person is told of. Default: all." }),
    },
    "Tells a person when a run needs them, and when it ends.",
  ),
  retry,
  permissions,
  importFrom: Type.Array(Type.Enum(PROGRAMS), {
    description: "The programs whose agents, settings, instructions, hooks and packages are read. Default: both.",
  }),
  passEnv: texts("Providers' key variables that commands and other runtimes may see."),
  sandbox: Type.Union([
    Type.Boolean(),
    section({ write: texts("Writable beside the project."), network: texts("Hosts that commands may reach.") }),
  ]),
  worktreeSetup: text("A command that runs once in each new worktree."),
  checkpoints: Type.Boolean({
    description: "Whether what commands change is recorded, for diff and undo. Default: true.",
  }),
  extensions: texts("TypeScript or JavaScript modules that add tools and hooks."),
  hooks,
  skipHooks: Type.Array(Type.Enum(HOOK_EVENTS), {
    description: "Events whose hooks a run may go without, where Brood cannot run them.",
  }),
  packages: texts("Claude Code plugins, Pi packages or plain folders: each a path, a git URL or `npm:NAME`."),
  toolAliases: byName(text(), "For a tool that agent files ask for and Brood lacks: the tool that stands in for it."),
  mcpServers: byName(McpEntry, "As in .mcp.json."),
  runtimes: byName(
    Type.Object(
      { protocol: Type.Enum(["pi", "acp"]), command: Type.Array(text(), { minItems: 1 }) },
      { additionalProperties: false },
    ),
    "Other agent programs that can run an agent.",
  ),
  pool: section(
    {
      temporal: text("Temporal's host and port. Default: TEMPORAL_ADDRESS, or 127.0.0.1:7233."),
      database: text("A PostgreSQL URL. It can name a variable, as an MCP server's can."),
      queue: text("Temporal's task queue, which the pool's machines share. Default: brood."),
      lease: duration("A machine that is silent for this long has lost its runs. At least 2s. Default: 30s."),
    },
    "The servers of a pool of machines.",
  ),
  agents: byName(AgentEntry, "Beside the built-in agents and those from Markdown files."),
});
export type SettingsFile = Static<typeof SettingsFile>;
