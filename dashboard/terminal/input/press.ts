import { inComposer } from "../conversation/keys.ts";
import { matchesIn, moveIn } from "../picker.ts";
import type { Dialog, Ui } from "../scene.ts";
import { scrollPager } from "../views/pager.ts";
import { bindingsOf } from "./bindings.ts";
import type { Context } from "./context.ts";
import { edit } from "./editor.ts";
import type { Key } from "./key.ts";
import { suspendOrQuit } from "./moves.ts";

/** Only the person's own keys decide where the next ones go. Nothing that happens in the run takes the focus. */
export function press(context: Context, key: Key): void {
  const { ui } = context;
  const [{ composer, notice, error }, { conversation }] = [ui, context.effects];
  ui.notice = ui.error = undefined;
  ui.selected ??= context.agent?.id;
  if (ui.dialog) inDialog(ui, ui.dialog, key);
  else if (composer?.focused && conversation)
    inComposer({ ...context, composer, conversation }, key, { notice, error });
  else if (key.name === "ctrl-c") suspendOrQuit(context);
  else if (ui.help) ui.help = false;
  else act(context, key);
}

function act(context: Context, { name }: Key): void {
  const bound = bindingsOf(context.ui).filter(({ keys }) => keys.includes(name));
  const binding = bound.find(({ when }) => when?.(context) !== false);
  if (binding) binding.act(context, name);
  else if (name === "a") context.ui.notice = "Nobody is waiting for an answer";
  else if (context.ui.review) {
    const { agent, pending, sheet } = context.ui.review;
    if (name === "m" && !pending && !sheet && agent)
      context.ui.notice = `Agent ${agent} has no worktree of its own to merge`;
  } else if (bound[0]?.group === "act" && context.agent) {
    const { id, ended } = context.agent;
    context.ui.notice = ended ? `Agent ${id} has ended` : "The run is not live";
  }
}

function inDialog(ui: Ui, dialog: Dialog, key: Key): void {
  if (key.name === "escape" || key.name === "ctrl-c") {
    ui.dialog = undefined;
    if ("submit" in dialog) dialog.change?.("");
  } else if ("options" in dialog) {
    scrollPager(dialog.about, key.name);
    const option = dialog.options.find((option) => [key.name, key.name.toLowerCase()].includes(option.key));
    if (option) ui.dialog = undefined;
    option?.choose?.();
  } else if ("picks" in dialog) {
    const chosen = key.name === "enter" ? matchesIn(dialog)[dialog.index] : undefined;
    if (chosen) ui.dialog = undefined;
    else moveIn(dialog, key);
    chosen?.choose();
  } else if (key.name === "enter") {
    ui.dialog = undefined;
    dialog.submit(dialog.draft.text);
  } else {
    dialog.draft = edit(dialog.draft, key);
    dialog.change?.(dialog.draft.text);
  }
}
