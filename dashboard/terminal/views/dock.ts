import stringWidth from "string-width";
import type { EventOf } from "../../../protocol/events.ts";
import { endOf, isLive } from "../../../state/snapshot.ts";
import { oneLine, plural, sanitize } from "../../text.ts";
import { graphemesOf, type TextDraft } from "../input/editor.ts";
import type { Choice, Scene, Ui } from "../scene.ts";
import { excerpt } from "./excerpt.ts";
import { type Border, box, clamp, inside, type Size, wrap } from "./layout.ts";
import { accent, alarm, bad, bold, dim, wary } from "./style.ts";

/** Of a long draft, only this much on each side of the cursor is laid out. */
const NEAR_CURSOR = 1500;
const TALLEST_DRAFT = 6;

const wrapped = new WeakMap<Choice, { width: number; lines: string[] }>();

export interface Picture {
  lines: string[];
  /** Where the terminal's own cursor goes, which is where an input method composes. */
  cursor?: { x: number; y: number };
}

/** What lies between the panes and the footer: whatever wants the person's attention, above whatever takes their keys. */
export function drawDock(scene: Scene | undefined, ui: Ui, size: Size): Picture {
  const input = drawInput(scene, ui, size);
  const room = { ...size, height: Math.min(size.height - input.lines.length, Math.ceil(size.height / 2)) };
  const banner = room.height >= 3 ? drawBanner(scene, ui, room) : [];
  const cursor = input.cursor && { ...input.cursor, y: input.cursor.y + banner.length };
  return { lines: [...banner, ...input.lines], cursor };
}

/** The selected agent's request, or else the one that has waited longest. */
export function frontInput({ run }: Scene, selected?: string): EventOf<"request.opened"> | undefined {
  const requests = [...run.pendingInputs.values()];
  return requests.find(({ agent }) => agent === selected) ?? requests[0];
}

/** The question that a conversation's message answers. One that came while the message was being typed gets none of it. */
export function questionInHand(scene: Scene | undefined, ui: Ui): EventOf<"request.opened"> | undefined {
  if (!scene || !ui.composer || !isLive(scene)) return undefined;
  const { draft, begunAt = "" } = ui.composer;
  const request = draft.text ? scene.run.pendingInputs.get(begunAt) : frontInput(scene, ui.selected);
  return request?.kind === "question" ? request : undefined;
}

export function titleOf({ run }: Scene, { agent, kind }: EventOf<"request.opened">): string {
  return `${agent} ${oneLine(run.agents.get(agent)?.name ?? "", 40)} ${kind === "question" ? "asks" : "needs approval"}`;
}

function drawBanner(scene: Scene | undefined, ui: Ui, size: Size): string[] {
  const { width, height } = inside(size);
  const banner = (text: string, border: Border) => {
    const lines = excerpt(text, width, Math.max(1, height - 1)).slice(0, height);
    return box(lines, { ...size, height: lines.length + 2 }, { ...border, style: wary });
  };
  if (ui.error) return banner(ui.error, { title: bad("✗ That did not work") });
  if (!scene || ui.dialog) return [];
  const request = frontInput(scene, ui.selected);
  if (request) {
    const others = scene.run.pendingInputs.size - 1;
    const keys = !ui.composer?.focused ? "a" : questionInHand(scene, ui) === request ? "↵" : "tab, a";
    return banner(request.text, {
      title: alarm(`? ${titleOf(scene, request)}`),
      note: others > 0 ? wary(`${others} more waiting`) : "",
      foot: `${bold(keys)} answer`,
    });
  }
  if (ui.review) return [];
  const [ended, { id }] = [endOf(scene), scene.run];
  if (ended?.message && ended.status !== "succeeded") {
    const foot = ended.status === "aborted" || ui.composer ? "" : `brood resume ${id}`;
    return banner(ended.message, {
      title: alarm(`The run ${ended.status === "failed" ? "" : "was "}${ended.status}`),
      foot,
    });
  }
  const warnings = scene.warnings.filter(({ seq }) => seq > ui.warningsRead);
  if (warnings.length === 0) return [];
  const text = warnings.map(({ message }) => message).join("\n");
  return banner(text, { title: alarm(`! ${plural(warnings.length, "warning")}`), foot: `${bold("esc")} dismiss` });
}

function drawInput(scene: Scene | undefined, ui: Ui, size: Size): Picture {
  const { dialog, composer } = ui;
  const { width, height } = inside(size);
  const boxed = (title: string, above: string[], { lines, cursor }: Picture, style = accent): Picture => ({
    lines: box([...above, ...lines], { ...size, height: above.length + lines.length + 2 }, { title, style }),
    cursor: cursor && { x: cursor.x + 2, y: cursor.y + above.length + 1 },
  });
  if (dialog) {
    if ("draft" in dialog) {
      const about = excerpt(dialog.about ?? "", width, Math.max(1, height - 2)).slice(0, Math.max(0, height - 1));
      return boxed(
        bold(dialog.title),
        about,
        drawDraft(dialog.draft, dialog.placeholder, width, height - about.length),
      );
    }
    const options = dialog.options.map(({ key, label }) => `${alarm(key)} ${label}`).join("   ");
    return boxed(alarm(dialog.title), drawAbout(dialog, width, height - 1), { lines: [options] }, wary);
  }
  if (!composer) return { lines: [] };
  const toLead = !scene ? "What should be done?" : isLive(scene) ? "Steer the lead" : "Reply to the lead";
  const placeholder = questionInHand(scene, ui) ? "Your answer" : toLead;
  const draft = drawDraft(composer.draft, placeholder, width, height);
  return composer.focused ? boxed("", [], draft) : boxed("", [], { lines: draft.lines }, dim);
}

/** All of a call that needs approval can be read, however long it is. */
function drawAbout(choice: Choice, width: number, height: number): string[] {
  const known = wrapped.get(choice);
  const lines = known?.width === width ? known.lines : wrap(choice.about.trimEnd(), width);
  wrapped.set(choice, { width, lines });
  if (lines.length <= height) return lines;
  const room = Math.max(1, height - 1);
  const top = clamp(choice.scroll?.top ?? 0, 0, lines.length - room);
  choice.scroll = { top, height: room };
  const where = wary(`Lines ${top + 1} to ${top + room} of ${lines.length}. ↑ ↓ pgup pgdn show the rest`);
  return [...lines.slice(top, top + room), where].slice(0, Math.max(0, height));
}

function drawDraft({ text, cursor }: TextDraft, placeholder: string, width: number, height: number): Picture {
  const rows = [""];
  let column = 0;
  const lay = (part: string) => {
    for (const grapheme of graphemesOf(sanitize(part.toWellFormed()).replaceAll("\t", "  "))) {
      const columns = stringWidth(grapheme);
      if (grapheme === "\n" || column + columns > width - 2) [rows[rows.length], column] = ["", 0];
      if (grapheme !== "\n") [rows[rows.length - 1], column] = [rows.at(-1) + grapheme, column + columns];
    }
  };
  lay(text.slice(Math.max(0, cursor - NEAR_CURSOR), cursor));
  const at = { x: column + 2, y: rows.length - 1 };
  lay(text.slice(cursor, cursor + NEAR_CURSOR));
  const most = clamp(height, 1, TALLEST_DRAFT);
  const top = clamp(at.y - Math.floor(most / 2), 0, rows.length - most);
  const lines = (text ? rows : [dim(placeholder)]).map((row, index) => (index === 0 ? accent("❯ ") : "  ") + row);
  return { lines: lines.slice(top, top + most), cursor: { x: at.x, y: at.y - top } };
}
