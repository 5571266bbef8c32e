import { describeResume } from "../../dashboard/keep-alive.ts";
import { describeAsking, describeCall, formatDuration, oneLine, plural, sanitize } from "../../dashboard/text.ts";
import type { Notice } from "../../protocol/notice.ts";
import { resumeDueAt } from "../../state/keep-alive.ts";
import type { Occasion } from "../../state/occasions.ts";
import { titleOf } from "../../state/run-summary.ts";
import type { RunState } from "../../state/state.ts";
import { clipMiddle } from "../../system/text/clip.ts";
import { namesOf } from "../../system/text/names.ts";
import { verdictOf } from "../output/verdict.ts";
import type { Group } from "./bursts.ts";

const MAX_TITLE_CHARACTERS = 50;
const MAX_QUESTION_CHARACTERS = 2000;

type Of<Event> = Extract<Occasion, { event: Event }>;

export function noticeOf(group: Group, run: RunState): Notice {
  const [first] = group;
  const { id, event } = first;
  const title = oneLine(run.started.flags.name ?? titleOf(run.plan), MAX_TITLE_CHARACTERS);
  const notice = (text: string) => ({ id, run: run.id, event, text: sanitize(`[${title}] ${text}`) });
  if ("end" in first) return { ...notice(describeEnd(first, run)), status: first.end.status };
  if (group.length > 1) return notice(describeMany(group, run));
  return { ...notice(first.event === "asks" ? describeAsk(first) : describeStuck(first, run)), agent: agentOf(first) };
}

const agentOf = (occasion: Occasion) =>
  occasion.event === "asks" ? occasion.opened.agent : occasion.event === "stuck" ? occasion.agent : "";

function describeEnd({ end, isFinal }: Of<"ended" | "suspended">, run: RunState): string {
  const { id, started } = run;
  const how = `${end.cause ? ` (${end.cause})` : ""}${end.message ? `: ${oneLine(end.message)}` : ""}`;
  const past = `Run ${id} ${end.status === "suspended" || end.status === "aborted" ? "was " : ""}${end.status}${how}`;
  if (started.seq > end.seq && !(started.offline && run.ended?.status === "suspended"))
    return `${past}\nIt has been ${started.offline ? "aborted" : "resumed"} since${isFinal ? "" : ", as it is kept alive"}. To see how it stands: brood status ${id}`;
  if (isFinal) return verdictOf(end) + (end.status === "succeeded" ? ` To see its result: brood wait ${id}` : "");
  const resume = describeResume({ run: id, resumesAt: resumeDueAt(run) });
  if (!resume) return `${past}\nIt is no longer kept alive. To see why: brood status ${id}`;
  return `${past}\n${resume}\nIts further tries are not told. To follow them: brood watch ${id}`;
}

function describeAsk({ opened: { run, agent, request, kind, text }, closed }: Of<"asks">): string {
  const wants = `Agent ${agent} ${describeAsking(kind)}: ${clipMiddle(text.trim(), MAX_QUESTION_CHARACTERS)}`;
  if (closed) {
    const how = closed.timedOutMs ? "Time has run out" : closed.answer ? "It has been answered" : "It was withdrawn";
    return `${wants}\n${how} since. To see how the run went on: brood status ${run}`;
  }
  const answer = `brood answer ${run} ${request}`;
  return kind === "question"
    ? `${wants}\nTo answer: ${answer} "YOUR ANSWER"`
    : `${wants}\nTo refuse: ${answer} deny\nTo let it run: ${answer} allow`;
}

function describeStuck({ agent: id, stuck: { why, forMs } }: Of<"stuck">, run: RunState): string {
  const agent = run.agents.get(id);
  const call = agent?.modelRequest ? undefined : agent?.tools.values().toArray().at(-1);
  const what =
    why === "failing"
      ? `its model requests have failed${agent?.recovery ? ` (${agent.recovery.cause})` : ""}`
      : `${call ? `its call \`${describeCall(call.tool, call.args)}\`` : "its model"} has been silent`;
  return `Agent ${id} is stuck: ${what} for ${formatDuration(forMs)}. To look, and to interrupt it: brood watch ${run.id}`;
}

function describeMany(group: Group, run: RunState): string {
  const agents = namesOf([...new Set(group.map(agentOf))]);
  const what =
    group[0].event === "asks"
      ? `There have been ${plural(group.length, "more question or approval", "more questions and approvals")}, from agents ${agents}`
      : `More agents have got stuck: ${agents}`;
  return `${what}. To see them: brood status ${run.id}`;
}
