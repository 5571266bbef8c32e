import stringWidth from "string-width";
import type { Composer } from "../conversation/composer.ts";
import { bindingsOf } from "../input/bindings.ts";
import type { Situation } from "../input/context.ts";
import { isLeadAtWork } from "../lead.ts";
import type { Ui } from "../scene.ts";
import { asManyAsFit, box, fit, inside, type Size, spread } from "./layout.ts";
import { LOOKS } from "./looks.ts";
import { accent, bold, dim } from "./style.ts";

const HELP_COLUMN = 38;
const EDITING: [string, string][] = [
  ["alt-↵", "a new line"],
  ["^a ^e", "start or end of the line"],
  ["alt-b f", "a word back or on"],
  ["^w ^u ^k", "cut a word, to start, to end"],
];

export const hint = (key: string, label: string) => `${accent(key)} ${dim(label)}`;

/** The keys that do something just now, or what came of the latest one. */
export function drawFooter(situation: Situation, width: number): string {
  const { notice, dialog, composer, help, review } = situation.ui;
  if (notice) return fit(` ${bold(notice)}`, width);
  const line = (hints: string[], always = "") =>
    `${spread(` ${asManyAsFit(hints, "  ", width - stringWidth(always) - 4)}`, always, width - 1)} `;
  if (help) return line([hint("esc", "back")]);
  if (dialog && "picks" in dialog) return line([hint("↑↓", "move"), hint("↵", "choose"), hint("esc", "cancel")]);
  if (dialog) return line([...("draft" in dialog ? [hint("↵", "confirm")] : []), hint("esc", "cancel")]);
  if (composer?.focused) {
    const stop = composer.shell ? "stop" : composer.draft.text ? "clear" : situation.isLive ? "suspend" : "quit";
    return line(promptHints(situation, composer), hint("^c", stop));
  }
  if (review?.pending) return fit(` ${bold(`${review.pending.name} is under way…`)}`, width);
  const hints = bindingsOf(situation.ui).flatMap(({ shown, hint: label, when }) =>
    label && when?.(situation) !== false ? [hint(shown, label)] : [],
  );
  return line(hints, `${hint("?", "keys")}  ${hint("q", situation.ui.isInOverview ? "all runs" : "quit")}`);
}

function promptHints({ scene }: Situation, { completion, panel, draft }: Composer): string[] {
  if (completion?.offers?.length) return [hint("tab", "complete"), hint("↑↓", "choose"), hint("esc", "close")];
  return [
    hint("↵", "send"),
    !panel && isLeadAtWork(scene) ? hint("esc", "interrupt") : "",
    hint("/", "commands"),
    ...(scene && !draft.text ? [hint("tab", "agents")] : []),
    ...(scene ? [hint("pgup", "scroll")] : []),
    hint("@", "file"),
    hint("!", "shell"),
    hint("alt-↵", "new line"),
  ];
}

export function drawHelp(ui: Ui, size: Size): string[] {
  const { width, height } = inside(size);
  const section = (title: string, keys: [string, string][]) => [
    bold(title),
    ...keys.map(([key, meaning]) => `${accent(fit(key, 8))} ${meaning}`),
    "",
  ];
  const keysFor = (group: string) =>
    bindingsOf(ui)
      .filter((binding) => binding.group === group && binding.help)
      .map(({ shown, help = "" }): [string, string] => [shown, help]);
  const states = Object.entries(LOOKS).map(
    ([word, { sign, style, meaning }]) => `${style(fit(`${sign} ${word}`, 12))}${meaning}`,
  );
  const columns = [
    section("Look", keysFor("look")),
    [...section("Step in", keysFor("act")), ...section("While typing", EDITING)],
    [bold("States"), ...states],
  ].slice(0, Math.floor(width / HELP_COLUMN));
  const columnWidth = Math.min(HELP_COLUMN + 8, Math.floor(width / Math.max(1, columns.length)));
  const lines =
    columns.length < 2
      ? [...section("Step in", keysFor("act")), ...section("Look", keysFor("look"))]
      : Array.from({ length: height }, (_, row) =>
          columns.map((column) => fit(column[row] ?? "", columnWidth)).join(""),
        );
  return box(lines, size, { title: bold(ui.review ? "Keys of the diff" : "Keys"), style: accent });
}
