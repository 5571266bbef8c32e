import { EFFORTS } from "./effort.ts";
import type { Cause, Failure } from "./failure.ts";

/** What a server said when it failed a request. */
interface ServerError {
  /** The start of its body, as text or as JSON. */
  text: string;
  /** Absent for an error inside a stream, which may have a `code` of the same kind. */
  status?: number;
  code?: number;
  delayMs?: number;
}

type Row = Pick<Failure, "cause" | "detail"> & {
  when(error: ServerError): unknown;
  /** What else its words tell. */
  read?(text: string): Pick<Failure, "limit" | "efforts">;
};

const says = (...phrases: RegExp[]) => {
  const pattern = new RegExp(phrases.map(({ source }) => source).join("|"), "i");
  return ({ text }: ServerError) => pattern.test(text);
};
const isCode =
  (...codes: number[]) =>
  ({ code = 0 }: ServerError) =>
    codes.includes(code);
const numberAfter = (pattern: RegExp, text: string) =>
  Number(pattern.exec(text)?.slice(1).find(Boolean)?.replaceAll(",", "")) || undefined;

const spentQuota = says(
  /insufficient[_ ](quota|balance|credits|funds)/,
  /spend(ing)?[_ ]limit|usage[_ ]limit|billing_(error|hard_limit|not_active)/,
  /credit balance is too low|credit_balance_exhausted|out of credits/,
  /exceeded your current quota(?!.*retry in \d)/, // Gemini says this of its per-minute limit too, with a delay
  /"quotaId": ?"\w*PerDay/, // And it gives a short delay for its daily one
);
const fullWindow = says(
  /(prompt|input|request|conversation|messages?)[_ ](is |was |are )?too[_ ](long|large)/, // Anthropic, Bedrock, Ollama
  /context[_ ]?(length|window|size|limit)[_ ]?(is |was |has been )?(exceed|full|overflow)/, // OpenAI, LiteLLM, MiniMax
  /(exceed|(greater|longer|larger) than).{0,60}context[_ ](length|window|size|limit)/, // llama.cpp, LM Studio, Together
  /max(imum)? (context|prompt|model|input|sequence) length|configured context size/, // OpenRouter, vLLM, xAI, Mistral
  /context (length of only|overflow)/, // LM Studio
  /(input|prompt) (token count|tokens|length).{0,60}exceed|prompt exceeds|range of input length/, // Gemini, Qwen, z.ai
  /reduce the length of the (messages|prompt|input)/, // Groq, Cerebras
  /too many (input |prompt )?tokens|token limit exceeded|exceeded model token limit/, // Cohere, Kimi
  /request_json_values_limit_exceeded|decoded body exceeds/, // Anthropic
  /`inputs`.{0,40}(must be <=|must have less than)/, // Text Generation Inference
);
/** Google, xAI and Anthropic say some of this with a 400, or inside a stream. */
const wrongKey = says(
  /api key (not valid|expired)|pass a valid api key|(incorrect|invalid)[_ ]api[_ ]key/,
  /\binvalid_grant\b/, // OAuth's word for a login that has run out
  /"(authentication_error|permission_error|organization_on_hold|claude_code_key_creator_not_member|cmek_key_disabled)"/,
);
const isLastingError = says(/"(invalid_request_error|data_residency_mismatch|\w*image_\w+|invalid_\w*image)"/);
const WINDOW =
  /(?:context|prompt|model) (?:length|size) (?:is |of only |of |\()(\d[\d,]{3,})|(\d{4,}) maximum|tokens allowed \((\d{4,})/i;
const ALLOWANCE = /per min.{0,20}limit:? (\d[\d,]*)\W+requested:? (\d[\d,]*)/i;
const OUTPUT_LIMIT =
  /max_tokens\W+\d+ > (\d+), which|max_tokens.{0,60}(?:at most|less than or equal to|range of max_tokens is \[1,) \W?(\d+)/i;
const aboutEffort = says(
  /unsupported value\W+(none|minimal|low|medium|x?high|max)\b/,
  /reasoning[_. ]?effort|output_config|\beffort\b|invalid (reasoning|think) value|think value/,
  /thinking\.type|adaptive thinking|(disable|enable) (thinking|reasoning)|reasoning is mandatory|thinking.?level/,
  /not support (thinking|reasoning)|(thinking|reasoning)\W{0,3}(is not (supported|enabled)|extra inputs)|parameter\W{1,4}reasoning\W/,
);
/** The model has no levels at all, as against lacking one. */
const NO_EFFORT =
  /not support (thinking|reasoning(?!.{0,12}effort \W)|(the )?parameter|the effort parameter)|(unsupported|unknown|unrecognized) (request )?(parameter|argument|field)|extra inputs/i;
const OFFERED = /(?:must be|supported values|supported levels|one of|should be|expected|valid values)(.{0,120})/i;

/** From a server's answer to its cause. The first row that fits decides, since the servers' words overlap. */
export const CAUSES: Row[] = [
  // These quote the model or the prompt, which may hold any of the phrases below.
  {
    cause: "malformed",
    when: says(
      /(error parsing|failed to parse) (tool call|input at pos)|tool_use_failed|output_parse_failed|malformed_function_call/,
    ),
  },
  { cause: "refusal", when: says(/input was flagged|"flagged_input"/) },
  // OpenRouter's 402 for requests in flight passes, like any such limit that says when to come back.
  { cause: "rate_limit", when: (error) => isCode(402)(error) && /in[_ -]flight/i.test(error.text) },
  {
    cause: "rate_limit",
    when: (error) => error.delayMs !== undefined && (isCode(402)(error) || /usage[_ ]limit/i.test(error.text)),
  },
  { cause: "quota", when: (error) => isCode(402)(error) || spentQuota(error) },
  {
    cause: "overflow",
    detail: "allowance",
    when: ({ text }) => /too large/i.test(text) && ALLOWANCE.test(text) && !/output tokens/i.test(text),
    read: (text) => ({ limit: numberAfter(ALLOWANCE, text) }),
  },
  { cause: "overflow", detail: "allowance", when: says(/request too large.{0,200}(?<!output )tokens per min/) },
  { cause: "rate_limit", when: isCode(429) },
  { cause: "rate_limit", when: says(/rate[_ -]?limit|too many requests|throttl|tokens per min|resource[_ ]exhausted/) },
  // llama-server says this when its slots together are too large, and other words when one request is.
  { cause: "server", detail: "shared_cache", when: says(/context size has been exceeded|find.{0,20}in the kv cache/) },
  { cause: "overflow", detail: "memory", when: says(/requires more system memory/) },
  {
    cause: "overflow",
    when: (error) => isCode(413)(error) || fullWindow(error),
    read: (text) => ({ limit: numberAfter(WINDOW, text) }),
  },
  {
    cause: "bad_request",
    detail: "images",
    when: says(
      /(image|vision|multi-?modal)\w*( inputs?| content)?\W{1,3}(is |are )?(not|only) (supported|enabled)/,
      /(not|n't|endpoints found that) support (images?|vision|multi-?modal)\b(?!.{0,3}(format|type|\/))/,
      /not a (multi-?modal|vision) model|unknown variant .image_url|missing data required for image/,
    ),
  },
  {
    cause: "bad_request",
    when: says(/(failed|unable|could not) (to )?(load|decode|process) (the )?image|image: unknown format/),
  },
  { cause: "server", when: ({ status = 0 }) => status >= 500 || [408, 409, 498].includes(status) },
  {
    cause: "refusal",
    when: says(/content[_ ](filter|policy|management policy)|"(invalid_prompt|\w+_policy(_violation)?)"/),
  },
  { cause: "auth", when: (error) => error.status !== undefined && isCode(401, 403, 407)(error) },
  { cause: "auth", when: wrongKey },
  { cause: "bad_request", when: (error) => !error.status && isLastingError(error) },
  { cause: "server", when: ({ status }) => !status },
  { cause: "bad_request", detail: "reasoning_summary", when: says(/reasoning\.summary|generate reasoning summaries/) },
  {
    cause: "bad_request",
    detail: "output_limit",
    when: says(OUTPUT_LIMIT),
    read: (text) => ({ limit: numberAfter(OUTPUT_LIMIT, text) }),
  },
  { cause: "bad_request", detail: "effort", when: aboutEffort, read: effortsIn },
];

/** From a server's code for why a reply ended, where that alone shows what went wrong. */
export function causeOfEnding(reason: string): Cause | undefined {
  if (
    /refusal|content_filter|safety|sensitive|prohibited|recitation|blocklist|spii|guardrail|model_armor/i.test(reason)
  )
    return "refusal";
  if (/context/i.test(reason)) return "overflow";
  return /malformed|unexpected_tool_call/i.test(reason) ? "malformed" : undefined;
}

function effortsIn(text: string): Pick<Failure, "efforts"> {
  const words: string[] = OFFERED.exec(text)?.[1]?.match(/\w+/g) ?? [];
  const efforts = EFFORTS.filter((level) => words.includes(level));
  return efforts.length > 0 || NO_EFFORT.test(text) ? { efforts } : {};
}
