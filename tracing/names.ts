import manifest from "../package.json" with { type: "json" };

// Every name that Brood exports is here. Those of GenAI are from the version that `schemaUrl` names, and from no other.

export const SCOPE = { name: "brood", version: manifest.version, schemaUrl: "https://opentelemetry.io/schemas/1.41.0" };

export const OPERATIONS = { run: "invoke_workflow", attempt: "invoke_agent", model: "chat", tool: "execute_tool" };

export const GEN_AI = {
  operation: "gen_ai.operation.name",
  workflowName: "gen_ai.workflow.name",
  agentName: "gen_ai.agent.name",
  conversation: "gen_ai.conversation.id",
  provider: "gen_ai.provider.name",
  requestModel: "gen_ai.request.model",
  responseModel: "gen_ai.response.model",
  finishReasons: "gen_ai.response.finish_reasons",
  inputTokens: "gen_ai.usage.input_tokens",
  outputTokens: "gen_ai.usage.output_tokens",
  cacheReadTokens: "gen_ai.usage.cache_read.input_tokens",
  cacheWriteTokens: "gen_ai.usage.cache_creation.input_tokens",
  tokenType: "gen_ai.token.type",
  toolName: "gen_ai.tool.name",
  toolCallId: "gen_ai.tool.call.id",
  inputMessages: "gen_ai.input.messages",
  outputMessages: "gen_ai.output.messages",
  toolArguments: "gen_ai.tool.call.arguments",
  toolResult: "gen_ai.tool.call.result",
};

/** The built-in providers that the conventions call by another name. */
export const PROVIDERS = new Map([
  ["google", "gcp.gemini"],
  ["mistral", "mistral_ai"],
  ["xai", "x_ai"],
]);

/** What Langfuse reads. The conventions have no name for a cost. */
export const LANGFUSE = { cost: "gen_ai.usage.cost", session: "session.id" };

export const ERROR_TYPE = "error.type";

export const EXIT_CODE = "process.exit.code";

/** Sums over the requests of a run's or an agent's span. No `chat` span has these names. */
export const TOTAL = {
  cost: "brood.total.cost_usd",
  inputTokens: "brood.total.input_tokens",
  outputTokens: "brood.total.output_tokens",
  cacheReadTokens: "brood.total.cache_read_tokens",
  cacheWriteTokens: "brood.total.cache_write_tokens",
  incomplete: "brood.total.incomplete",
};

export const BROOD = {
  runId: "brood.run.id",
  runName: "brood.run.name",
  previousSpan: "brood.run.previous_span",
  forkedFrom: "brood.run.forked_from",
  link: "brood.link",
  taskId: "brood.task.id",
  runStatus: "brood.run.status",
  agentId: "brood.agent.id",
  agentLabel: "brood.agent.label",
  runtime: "brood.runtime",
  parentToolCallId: "brood.parent_tool_call_id",
  purpose: "brood.request.purpose",
  cost: "brood.cost_usd",
  cause: "brood.recovery.cause",
  action: "brood.recovery.action",
  delayMs: "brood.recovery.delay_ms",
  nextModel: "brood.recovery.model",
  chosenModel: "brood.configured.model",
  chosenEffort: "brood.configured.effort",
  message: "brood.recovery.message",
};

/** Fourteen boundaries from `first` on, as the conventions advise. */
const buckets = (first: number, factor: number) => ({
  explicitBucketBoundaries: Array.from({ length: 14 }, (_, step) => first * factor ** step),
});

export const INSTRUMENTS = {
  tokens: {
    name: "gen_ai.client.token.usage",
    unit: "{token}",
    description: "Input and output tokens of a model request",
    advice: buckets(1, 4),
  },
  duration: {
    name: "gen_ai.client.operation.duration",
    unit: "s",
    description: "Duration of a model request",
    advice: buckets(0.01, 2),
  },
  agents: { name: "brood.agents.live", unit: "{agent}", description: "Agents that have a worker" },
  recoveries: { name: "brood.recoveries", unit: "{recovery}", description: "Recoveries, by cause and action" },
};
