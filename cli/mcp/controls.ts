import type { Runs } from "../../orchestrator/runs/runs.ts";
import type { Command } from "../../protocol/control.ts";
import { type Pause, pauseOf } from "../../state/pause.ts";
import { namesOf } from "../../system/text/names.ts";

type Control = Extract<Command, { action: "interrupt" | "pause" | "unpause" }>;

const HOW_TO_GO_ON = "To go on: `agents` with `unpause`.";
const DONE = {
  interrupt: "is interrupted: any request or call that it was in is stopped",
  pause: "is paused, with all below it. What has begun goes on to its end",
  unpause: "is unpaused, with all below it",
};

/** The actions `interrupt`, `pause` and `unpause` of the `agents` tool. */
export async function control(runs: Runs, id: string, command: Control): Promise<string> {
  await runs.command(id, command);
  const run = await runs.read(id);
  const isLead = command.agent === undefined || (command.agent === "1" && run.plan.kind === "task");
  const pause = pauseOf(run);
  return [
    `Agent ${isLead ? id : `${command.agent} inside ${id}`} ${DONE[command.action]}.`,
    command.action === "interrupt" && command.text && "It gets your message next.",
    pause && (command.action === "pause" ? HOW_TO_GO_ON : explainPause(id, pause)),
    !runs.supervisors.get(id) && `Agent ${id} is not at work: \`agents\` with \`send\` continues it.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export async function confirmMessage(runs: Runs, id: string): Promise<string> {
  const pause = pauseOf(await runs.read(id));
  if (pause?.agents.includes("1")) return `Your message waits. ${explainPause(id, pause)}`;
  return `Agent ${id} has your message, and works in the background.`;
}

export function explainPause(id: string, { agents, isWhole }: Pause): string {
  if (isWhole && !agents.some((agent) => agent.includes("."))) return `Agent ${id} is paused. ${HOW_TO_GO_ON}`;
  const inside = `${namesOf(agents)} inside it ${agents.length === 1 ? "is" : "are"} paused`;
  return `${isWhole ? `Agent ${id} can get no further: ${inside}` : inside}. ${HOW_TO_GO_ON}`;
}
