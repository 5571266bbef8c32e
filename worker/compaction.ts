import { type Compaction, compact, instructionsIn } from "../protocol/compaction.ts";
import { type Conversation, callsOf, textOf } from "../protocol/conversation.ts";
import type { Step } from "../protocol/supervision.ts";
import { clipLine, clipMiddle } from "../system/text/clip.ts";
import { BYTES_A_TOKEN, type Context, estimateTokens } from "./context.ts";
import type { Hooks } from "./hooks.ts";
import { requestReply } from "./model-request.ts";
import { PromptCounts } from "./models/prompt-count.ts";
import { prefixOf } from "./prefix.ts";
import type { Supervisor } from "./supervisor.ts";

/** Of the room beside what must stay: for the turns that stay, for the latest turn alone, and for the summary. */
const SHARE = { kept: 0.2, latest: 0.4, summary: 0.15 };
/** Of the ceiling: what the model reads for its summary, and the least room that is reckoned with. */
const TRANSCRIPT = 0.5;
const MIN_ROOM = 0.1;
/** Of the room beside the system prompt, the tools and the task. */
const INSTRUCTIONS = 0.5;
const MIN_CLIP = 100;
const MIN_INSTRUCTION = 1000;

const INSTRUCTIONS_CUT =
  "The messages to this agent no longer fit its window, so a compaction has cut the middles of the longest. " +
  "The task and the latest message are whole.";

const SUMMARIZER = `You summarize an agent's work so far. The agent will go on from your summary, with the rest forgotten. \
Keep what it was asked, what it found out, what it changed, the ids of its children, what failed and what is left to do. \
Keep paths, names and numbers exact. Do not continue the work.`;

/** Works out how to shorten a conversation. Undefined when the request for a summary failed. */
export async function planCompaction(
  { conversation, fixed }: Context,
  { ceiling, failures, withoutModel, instructions: asked, isManual }: Extract<Step, { kind: "compact" }>,
  hooks: Hooks,
  supervisor: Supervisor,
): Promise<Compaction | undefined> {
  if (!conversation.some(({ role }) => role === "assistant")) return { summary: "", keep: conversation.length };
  const free = Math.max(ceiling - fixed, ceiling * MIN_ROOM);
  const room = free - Math.min(sizeOfInstructions(conversation), free * INSTRUCTIONS);
  const latest = whatToKeep(conversation, room);
  const clipInstructions = clipToFit(conversation.slice(0, -latest.keep), free * INSTRUCTIONS);
  if (clipInstructions) supervisor.warn(INSTRUCTIONS_CUT);
  const kept = { ...latest, clipInstructions };
  const summaryTokens = room * SHARE.summary;
  const withSummary = (summary: string) => ({
    ...kept,
    summary: clipMiddle(summary, Math.max(summaryTokens, Math.min(1000, room / 3)) * BYTES_A_TOKEN),
  });
  const { summary, instructions } = await hooks.beforeCompaction(conversation, { instructions: asked, isManual });
  if (summary) return withSummary(summary);
  const visible = await hooks.filter(conversation);
  if (withoutModel)
    return {
      ...kept,
      summary: `No summary could be made. This is the record, cut short.\n\n${transcriptOf(visible, summaryTokens)}`,
    };

  // The request may have failed for its own size, so each try reads half as much.
  const transcript = transcriptOf(visible, (ceiling * TRANSCRIPT) / 2 ** failures);
  const text = [transcript, "Summarize the work above.", instructions].filter(Boolean).join("\n\n");
  const request = {
    prefix: prefixOf(SUMMARIZER, []),
    conversation: [{ role: "user" as const, from: "brood" as const, text }],
  };
  const { reply } = await requestReply(supervisor, request, {
    purpose: "summary",
    estimate: estimateTokens(request),
    counts: new PromptCounts((message) => supervisor.warn(message)),
  });
  return reply && withSummary(textOf(reply).trim() || transcriptOf(visible, summaryTokens));
}

/** Less the task and the latest, which are never cut. */
function sizeOfInstructions(conversation: Conversation, clip?: number): number {
  const earlier = instructionsIn(conversation, clip).slice(0, -1);
  return estimateTokens(earlier.filter(({ from }) => from !== "task"));
}

/** The instructions stay whole unless they would leave no room to work. Then the long ones give way first. */
function clipToFit(dropped: Conversation, limit: number): number | undefined {
  const whole = sizeOfInstructions(dropped);
  if (whole <= limit) return undefined;
  let clip = Math.floor(limit * BYTES_A_TOKEN);
  while (sizeOfInstructions(dropped, clip) > limit && clip > MIN_INSTRUCTION) clip = Math.floor(clip * 0.8);
  clip = Math.max(clip, MIN_INSTRUCTION);
  return sizeOfInstructions(dropped, clip) < whole ? clip : undefined;
}

/** The latest turn always, cut down if it alone is too large, and as many before it as fit. */
function whatToKeep(conversation: Conversation, room: number): Omit<Compaction, "summary"> {
  let from = conversation.findLastIndex(({ role }) => role === "assistant");
  let tokens = estimateTokens(conversation.slice(from));
  const limit = Math.min(room, estimateTokens(conversation)) * SHARE.kept;
  for (; from > 1; from--) {
    tokens += estimateTokens(conversation[from - 1]);
    if (tokens > limit) break;
  }
  const keep = conversation.length - from;
  const sizeAt = (clip?: number) => estimateTokens(compact(conversation.slice(from), { summary: "", keep, clip }));
  let clip: number | undefined;
  while (sizeAt(clip) > room * SHARE.latest && (clip === undefined || clip > MIN_CLIP)) {
    clip = Math.floor(clip === undefined ? room * SHARE.latest * BYTES_A_TOKEN : clip / 2);
  }
  return { keep, clip };
}

/** The conversation as text within a size: long passages are cut first, and only then the middle of the whole. */
function transcriptOf(conversation: Conversation, tokens: number): string {
  const passages = conversation.flatMap((entry) =>
    entry.role === "user"
      ? [`[${entry.from}] ${entry.text}`]
      : [
          ...(textOf(entry) ? [`[agent] ${textOf(entry)}`] : []),
          ...callsOf(entry).map(
            ({ id, name, args }) =>
              `[call] ${name} ${clipLine(JSON.stringify(args), 1000)}\n${entry.results[id]?.text ?? ""}`,
          ),
        ],
  );
  const render = (clip: number) => passages.map((passage) => clipMiddle(passage, clip)).join("\n\n");
  let clip = Math.floor(tokens * BYTES_A_TOKEN);
  while (clip > 4 * MIN_CLIP && estimateTokens(render(clip)) > tokens) clip = Math.floor(clip * 0.7);
  const text = render(clip);
  return clipMiddle(text, Math.floor(text.length * Math.min(1, tokens / estimateTokens(text))));
}
