import { pauseOf } from "../../../state/pause.ts";
import { summarizeRun } from "../../../state/run-summary.ts";
import { endOf, isLive } from "../../../state/snapshot.ts";
import { hasLiveDescendant } from "../../../state/tree.ts";
import { namesOf } from "../../../system/text/names.ts";
import { describeResume } from "../../keep-alive.ts";
import { describeHoldUp } from "../../pool.ts";
import { plural } from "../../text.ts";
import { isLeadAtWork } from "../lead.ts";
import { type Request, requestInHand, requestPager, titleOf } from "../requests.ts";
import type { Scene, Ui } from "../scene.ts";
import { excerpt } from "./excerpt.ts";
import { type Border, box, inside, type Size } from "./layout.ts";
import { drawPager, type Pager } from "./pager.ts";
import { alarm, bold, wary } from "./style.ts";

export function drawBanner(text: string, size: Size, border: Border): string[] {
  const { width, height } = inside(size);
  const lines = excerpt(text, width, Math.max(1, height - 1)).slice(0, height);
  return box(lines, { ...size, height: lines.length + 2 }, { style: wary, ...border });
}

export function drawPaged(pager: Pager, size: Size, border: Border): string[] {
  const { width, height } = inside(size);
  const lines = drawPager(pager, width, height);
  return box(lines, { ...size, height: lines.length + 2 }, border);
}

export function drawRequest(scene: Scene, ui: Ui, request: Request, size: Size): string[] {
  const others = scene.run.pendingInputs.size - 1;
  const border = {
    title: alarm(`? ${titleOf(scene, request)}`),
    note: others > 0 ? wary(`${others} more waiting`) : "",
    style: wary,
  };
  if (!ui.composer?.focused) return drawBanner(request.text, size, { ...border, foot: `${bold("a")} answer` });
  const words = ["allow", ...(request.rules ? ["always"] : []), "deny"].map(bold).join(" · ");
  const how = request.kind === "approval" ? `type ${words}` : `${bold("↵")} answer`;
  const foot = requestInHand(scene, ui) === request ? how : `after this message, ${how}`;
  return drawPaged(requestPager(request), size, { ...border, foot });
}

/** Why nothing goes on, or else the warnings that have not been read. */
export function drawStanding(scene: Scene, ui: Ui, size: Size): string[] {
  const [ended, { id }] = [endOf(scene), scene.run];
  const holdUp = describeHoldUp(scene.pool);
  if (holdUp)
    return drawBanner(holdUp, size, {
      title: scene.pool?.outage ? alarm("! Not connected") : wary("· The run is queued"),
    });
  const pause = isLive(scene) && describeHold(scene, ui);
  if (pause) return drawBanner(pause.text, size, { title: alarm(`‖ ${pause.title}`) });
  const resume = ended && describeResume(summarizeRun(scene));
  if (resume)
    return drawBanner(`${ended.message}\n${resume}`, size, { title: wary(`↻ The run is suspended (${ended.cause})`) });
  // In a conversation the person has done that, as by a rewind, and a message is all that it takes.
  const isOwnAbort = ui.composer && ended?.status === "aborted";
  if (ended?.message && ended.status !== "succeeded" && !isOwnAbort) {
    const foot = ui.composer ? "a message continues it" : ended.status === "aborted" ? "" : `brood resume ${id}`;
    const title = alarm(`The run ${ended.status === "failed" ? "" : "was "}${ended.status}`);
    return drawBanner(ended.message, size, { title, foot });
  }
  const warnings = scene.warnings.filter(({ seq }) => seq > ui.warningsRead);
  if (warnings.length === 0) return [];
  const text = warnings.map(({ message }) => message).join("\n");
  const foot = ui.composer?.focused && isLeadAtWork(scene) ? "" : `${bold("esc")} dismiss`;
  return drawBanner(text, size, { title: alarm(`! ${plural(warnings.length, "warning")}`), foot });
}

function describeHold({ run }: Scene, { composer }: Ui): { title: string; text: string } | undefined {
  const [lead] = run.topLevel;
  if (composer && lead?.isHeld && !lead.isPaused) {
    const children = hasLiveDescendant(lead) ? " Its children are still at work: tab goes to them." : "";
    return { title: "Interrupted", text: `The lead goes on with your next message.${children}` };
  }
  const pause = pauseOf(run);
  if (!pause?.isWhole) return undefined;
  const who = run.isPaused ? "All agents are paused." : `It waits for ${namesOf(pause.agents)}.`;
  return { title: "The run is paused", text: `${who} To go on: ${composer?.focused ? "tab, then " : ""}P` };
}
