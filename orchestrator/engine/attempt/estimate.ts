import type { Cause } from "../../../protocol/failure.ts";
import type { Supervision } from "../../../protocol/supervision.ts";
import type { Tokens, Usage } from "../../../protocol/usage.ts";
import { noTokens } from "../../../protocol/usage.ts";
import type { AgentState } from "../../../state/state.ts";
import type { Run } from "../run.ts";

// What budgets count for a request whose server has not said, or not to the end, what it used.

type Ending = Parameters<Supervision["endModel"]>[0];

const CHARACTERS_A_TOKEN = 4;
/** A server that fails in one of these ways had taken the request, even if nothing came of it. */
const WORKED_ON: Cause[] = ["stall", "empty", "length", "malformed"];

export const tokensIn = (characters: number) => Math.ceil(characters / CHARACTERS_A_TOKEN);

export function estimateFor({ settings }: Run, model: string, counts: Partial<Tokens>): Usage {
  const tokens = { ...noTokens(), ...counts };
  return { ...tokens, cost: settings.models.cost(model, tokens) };
}

/** For the agent's open request, as far as its reply has come. */
export function estimateSoFar(run: Run, { modelRequest }: AgentState, { tokens, streamed }: Partial<Ending> = {}) {
  if (!modelRequest) return undefined;
  return estimateFor(run, modelRequest.model, {
    ...tokens,
    input: tokens?.input || (modelRequest.estimate?.input ?? 0),
    output: Math.max(tokens?.output ?? 0, tokensIn(streamed ?? run.streams.sizeOf(modelRequest.span))),
  });
}

/** For an open request of which another runtime has counted only a part. */
export function estimateFromPart(
  run: Run,
  agent: AgentState,
  tokens: Tokens,
  { uncounted = 0, cost }: Pick<Ending, "uncounted" | "cost">,
) {
  const guess = estimateSoFar(run, agent, { tokens: { ...tokens, input: tokens.input + uncounted } });
  return guess && { ...guess, cost: cost ?? guess.cost };
}

/** Undefined when the server's count is whole or is yet to come, and when the server refused the request. */
export function estimateAtEnd(run: Run, agent: AgentState, ending: Ending): Usage | undefined {
  const { reply, failure, tokens, usageFollows, streamed, responseModel, uncounted } = ending;
  if (tokens && uncounted !== undefined) return estimateFromPart(run, agent, tokens, ending);
  if (usageFollows || (reply && tokens)) return undefined;
  if (reply) return estimateSoFar(run, agent, { streamed: JSON.stringify(reply.parts).length });
  const estimate = estimateSoFar(run, agent, ending);
  if (!estimate) return undefined;
  if (tokens) {
    const isWhole = estimate.input === tokens.input && estimate.output === tokens.output;
    return isWhole ? undefined : { ...estimate, cost: ending.cost ?? estimate.cost };
  }
  const hadBegun = estimate.output > 0 || (streamed !== undefined && responseModel !== undefined);
  return hadBegun || WORKED_ON.includes(failure.cause) ? estimate : undefined;
}
