import type { Choice, Prompt, Ui } from "../scene.ts";
import { questionInHand } from "../views/dock.ts";
import { bindingsOf } from "./bindings.ts";
import type { Context } from "./context.ts";
import { draftOf, edit } from "./editor.ts";
import type { Key } from "./key.ts";
import { dismissWarnings, select } from "./moves.ts";

type Composer = NonNullable<Ui["composer"]>;

/** Only the person's own keys decide where the next ones go. Nothing that happens in the run takes the focus. */
export function press(context: Context, key: Key): void {
  const { ui } = context;
  ui.notice = ui.error = undefined;
  ui.selected ??= context.agent?.id;
  if (ui.dialog) inDialog(ui, ui.dialog, key);
  else if (ui.composer?.focused) inComposer(context, ui.composer, key);
  else if (key.name === "ctrl-c") interrupt(context);
  else if (ui.help) ui.help = false;
  else act(context, key);
}

function interrupt({ ui, isLive, effects }: Context): void {
  if (isLive && ui.mode !== "watch") ui.notice = "Suspending the run";
  effects.interrupt();
}

function act(context: Context, { name }: Key): void {
  const bound = bindingsOf(context.ui).filter(({ keys }) => keys.includes(name));
  const binding = bound.find(({ when }) => when?.(context) !== false);
  if (binding) binding.act(context, name);
  else if (name === "a") context.ui.notice = "Nobody is waiting for an answer";
  else if (context.ui.review) {
    const { agent, pending, sheet } = context.ui.review;
    if (name === "m" && !pending && !sheet) context.ui.notice = `Agent ${agent} has no worktree of its own to merge`;
  } else if (bound[0]?.group === "act" && context.agent) {
    const { id, ended } = context.agent;
    context.ui.notice = ended ? `Agent ${id} has ended` : "The run is not live";
  }
}

function inDialog(ui: Ui, dialog: Prompt | Choice, key: Key): void {
  if (key.name === "escape" || key.name === "ctrl-c") {
    ui.dialog = undefined;
    if ("draft" in dialog) dialog.change?.("");
  } else if ("options" in dialog) {
    const { scroll } = dialog;
    if (scroll) scroll.top += { up: -1, down: 1, pageup: -scroll.height, pagedown: scroll.height }[key.name] ?? 0;
    const option = dialog.options.find((option) => option.key === key.name.toLowerCase());
    if (option) ui.dialog = undefined;
    option?.choose?.();
  } else if (key.name === "enter") {
    ui.dialog = undefined;
    dialog.submit(dialog.draft.text);
  } else {
    dialog.draft = edit(dialog.draft, key);
    dialog.change?.(dialog.draft.text);
  }
}

function inComposer(context: Context, composer: Composer, key: Key): void {
  const { ui, scene, effects, isLive } = context;
  const { text } = composer.draft;
  composer.begunAt = questionInHand(scene, ui)?.request;
  if (key.name === "enter") {
    if (text.trim()) send(context, composer);
  } else if (key.name === "ctrl-c") {
    if (text) composer.draft = draftOf();
    else interrupt(context);
  } else if (key.name === "ctrl-d" && !text && !isLive) effects.quit();
  else if (key.name === "pageup" || key.name === "pagedown") act(context, key);
  else if (key.name === "tab" || (key.name === "escape" && !dismissWarnings(context))) composer.focused = !scene;
  else composer.draft = edit(composer.draft, key);
}

function send({ ui, scene, effects }: Context, composer: Composer): void {
  const question = questionInHand(scene, ui);
  const text = composer.draft.text.trim();
  composer.draft = draftOf();
  const undo = () => {
    composer.draft = draftOf([text, composer.draft.text].filter(Boolean).join("\n"));
  };
  if (question) {
    effects.command({ action: "answer", request: question.request, text }, `Answered ${question.agent}`, undo);
    return;
  }
  select(ui, scene?.run.topLevel[0]);
  ui.anchor = ui.review = undefined;
  effects.say(text, undo);
}
