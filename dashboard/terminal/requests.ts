import type { EventOf } from "../../protocol/events.ts";
import { requestText } from "../request-text.ts";
import { describeAsking, nameOf } from "../text.ts";
import type { Scene, Ui } from "./scene.ts";
import { type Pager, pagerOf } from "./views/pager.ts";
import { linesOf } from "./views/passage.ts";
import { hunkLine } from "./views/patch.ts";

export type Request = EventOf<"request.opened">;

const pagers = new WeakMap<Request, Pager>();

/** The selected agent's request, or else the one that has waited longest. */
export function frontInput({ run }: Scene, selected?: string): Request | undefined {
  const requests = [...run.pendingInputs.values()];
  return requests.find(({ agent }) => agent === selected) ?? requests[0];
}

/** The request that a conversation's prompt answers. One that came while the draft was being typed gets none of it. */
export function requestInHand(scene: Scene | undefined, ui: Ui): Request | undefined {
  if (!scene || !ui.composer) return undefined;
  const { draft, begunAt = "" } = ui.composer;
  return draft.text ? scene.run.pendingInputs.get(begunAt) : frontInput(scene, ui.selected);
}

/** What is being answered stays on the screen, whatever else has come since. */
export function shownRequest(scene: Scene | undefined, ui: Ui): Request | undefined {
  const inHand = ui.composer?.focused ? requestInHand(scene, ui) : undefined;
  return inHand ?? (scene && frontInput(scene, ui.selected));
}

export function titleOf({ run }: Scene, { agent: id, kind }: Request): string {
  const agent = run.agents.get(id);
  return `${id} ${agent ? nameOf(run, agent) : ""} ${describeAsking(kind)}`;
}

/** All of its text, with an edit's diff in colour. */
export function requestPager(request: Request): Pager {
  const lines = () => {
    const { text, patch } = requestText(request);
    return [...linesOf(text), ...(patch ? linesOf(patch).map((line) => hunkLine(line.text)) : [])];
  };
  const pager = pagers.get(request) ?? pagerOf(lines());
  pagers.set(request, pager);
  return pager;
}
