import { isLive } from "../../../state/snapshot.ts";
import { oneLine, plural } from "../../text.ts";
import type { Composer } from "../conversation/composer.ts";
import { matchesIn } from "../picker.ts";
import { requestInHand, shownRequest } from "../requests.ts";
import type { Dialog, Scene, Ui } from "../scene.ts";
import { drawBanner, drawPaged, drawRequest, drawStanding } from "./banner.ts";
import { drawCompletion, drawPicks } from "./choices.ts";
import { drawDraft, type Picture } from "./draft.ts";
import { excerpt } from "./excerpt.ts";
import { type Border, box, inside, type Size } from "./layout.ts";
import { drawPager } from "./pager.ts";
import { accent, alarm, bad, bold, dim, wary } from "./style.ts";

/** Of the room between the header and the footer, the most that each part may take. */
const SHARES = { input: 0.6, picker: 0.8, request: 0.6, banner: 0.3 };
const LOWEST_BOX = 3;

/** What lies between the panes and the footer: whatever wants the person's attention, above whatever takes their keys. */
export function drawDock(scene: Scene | undefined, ui: Ui, room: Size): Picture {
  const { dialog, composer, error } = ui;
  const share = (part: keyof typeof SHARES) => Math.max(4, Math.floor(room.height * SHARES[part]));
  const size = { ...room, height: share(dialog && "picks" in dialog ? "picker" : "input") };
  const input = dialog ? drawDialog(dialog, size) : composer ? drawComposer(scene, ui, composer, size) : { lines: [] };

  const above: string[] = [];
  /** From the bottom up, so that what matters most is sure of its room. */
  const stack = (most: number, draw: (size: Size) => string[], mustShow = false) => {
    const height = Math.min(most, room.height - input.lines.length - above.length);
    if (height >= LOWEST_BOX) above.unshift(...draw({ ...room, height }));
    else if (mustShow && height > 0) above.unshift(...draw({ ...room, height: height + 2 }).slice(1, -1)); // No edges.
  };
  const { completion, panel } = composer?.focused && !dialog ? composer : {};
  const request = dialog ? undefined : shownRequest(scene, ui);
  if (completion) stack(room.height, (size) => drawCompletion(completion, size));
  if (error) stack(share("request"), (size) => drawBanner(error, size, { title: bad("✗ That did not work") }), true);
  if (scene && request)
    stack(
      share(composer?.focused && !panel ? "request" : "banner"),
      (size) => drawRequest(scene, ui, request, size),
      true,
    );
  if (panel) {
    const foot = `${bold("esc")} ${composer?.shell ? "stop" : "close"}`;
    stack(room.height, (size) => drawPaged(panel.pager, size, { title: panel.title, note: panel.note, foot }));
  }
  if (scene && !dialog && !ui.review && !error && !request && !panel)
    stack(share("banner"), (size) => drawStanding(scene, ui, size));
  const cursor = input.cursor && { ...input.cursor, y: input.cursor.y + above.length };
  return { lines: [...above, ...input.lines], cursor };
}

function drawDialog(dialog: Dialog, size: Size): Picture {
  const { width, height } = inside(size);
  if ("options" in dialog) {
    const options = dialog.options.map(({ key, label }) => `${alarm(key)} ${label}`).join("   ");
    const about = drawPager(dialog.about, width, height - 1, "↑ ↓ pgup pgdn");
    return boxed(about, { lines: [options] }, size, { title: alarm(dialog.title), style: wary });
  }
  const title = bold(dialog.title);
  if ("picks" in dialog) {
    const count = matchesIn(dialog).length;
    const foot = count >= height ? dim(`${dialog.index + 1} of ${count}`) : "";
    const filter = drawDraft(dialog.draft, "Type to narrow the list", width, 1);
    return boxed(drawPicks(dialog, { width, height: height - 1 }), filter, size, { title, foot });
  }
  const about = excerpt(dialog.about ?? "", width, Math.max(1, height - 2)).slice(0, Math.max(0, height - 1));
  return boxed(about, drawDraft(dialog.draft, dialog.placeholder, width, height - about.length), size, { title });
}

function drawComposer(scene: Scene | undefined, ui: Ui, composer: Composer, size: Size): Picture {
  const { width, height } = inside(size);
  const { model, effort, commands } = composer.upcoming;
  const border = {
    title: composer.focused ? shellTitle(composer.draft.text) : "",
    note: dim(oneLine([model, effort && `effort ${effort}`].filter(Boolean).join(" · "))),
    foot: commands > 0 ? wary(`${plural(commands, "command")} will go with your next message`) : "",
  };
  const draft = drawDraft(composer.draft, placeholderOf(scene, ui), width, height);
  return composer.focused
    ? boxed([], draft, size, border)
    : boxed([], { lines: draft.lines }, size, { ...border, style: dim });
}

function shellTitle(text: string): string {
  if (!text.startsWith("!")) return "";
  return wary(text.startsWith("!!") ? "A command, kept from the lead" : "A command, shown to the lead");
}

function placeholderOf(scene: Scene | undefined, ui: Ui): string {
  if (!scene) return "What should be done?";
  const request = requestInHand(scene, ui);
  if (request?.kind === "question") return "Your answer";
  if (request)
    return request.rules ? "allow (y), always for this rule in this run, or deny (n)" : "allow (y) or deny (n)";
  return isLive(scene) && !scene.run.topLevel[0]?.isHeld ? "Steer the lead" : "Reply to the lead";
}

function boxed(above: string[], { lines, cursor }: Picture, size: Size, border: Border): Picture {
  return {
    lines: box(
      [...above, ...lines],
      { ...size, height: above.length + lines.length + 2 },
      { style: accent, ...border },
    ),
    cursor: cursor && { x: cursor.x + 2, y: cursor.y + above.length + 1 },
  };
}
