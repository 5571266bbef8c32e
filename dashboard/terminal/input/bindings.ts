import { mustPause } from "../../../state/display-state.ts";
import { notesOf } from "../review.ts";
import type { Ui } from "../scene.ts";
import type { Context, Situation } from "./context.ts";
import * as dialogs from "./dialogs.ts";
import * as moves from "./moves.ts";
import * as review from "./review.ts";

interface Binding {
  keys: string[];
  /** How the keys are written, their word in the footer, and their line under `?`. */
  shown: string;
  hint?: string;
  help?: string;
  group: "look" | "act";
  when?(situation: Situation): boolean;
  act(context: Context, key: string): void;
}

const inDetail = ({ ui }: Situation) => ui.page === "detail";
const inList = (situation: Situation) => !inDetail(situation);
const isAtWork = ({ agent }: Situation) => agent !== undefined && !agent.ended;
const hasSupervisor = (situation: Situation) => isAtWork(situation) && situation.isLive;
const way = (key: string) => (["up", "k", "pageup", "ctrl-u", "home", "g", "left", "h"].includes(key) ? -1 : 1);

const pageOf = ({ detail }: Context, key: string) => way(key) * Math.max(1, (detail?.height ?? 0) - 1);

/** The table behind the keys, the footer and the help. The footer shows them in this order, as far as they fit. */
export const bindingsOf = (ui: Ui) => (ui.review ? REVIEW_BINDINGS : BINDINGS);

// biome-ignore format: a table
export const BINDINGS: Binding[] = [
  { group: "act", keys: ["a"], shown: "a", hint: "answer", help: "answer a question or approval", act: dialogs.answer,
    when: ({ scene }) => Boolean(scene?.run.pendingInputs.size) },
  { group: "look", keys: ["tab"], shown: "tab", hint: "prompt", act: moves.toComposer,
    when: ({ ui }) => ui.composer !== undefined },
  { group: "look", keys: ["up", "k", "down", "j"], shown: "↑↓", hint: "move", help: "move, or scroll (also j k)",
    when: inList, act: (context, key) => moves.step(context, way(key)) },
  { group: "look", keys: ["up", "k", "down", "j"], shown: "↑↓", hint: "scroll",
    when: inDetail, act: (context, key) => moves.scroll(context, way(key)) },
  { group: "look", keys: ["home", "g", "end", "G"], shown: "g G", help: "to the first or the last",
    act: (context, key) => (inDetail(context) ? moves.scrollToEnd : moves.stepToEnd)(context, way(key)) },
  { group: "look", keys: ["n"], shown: "n", hint: "attention", help: "next that needs attention", act: moves.selectNextNeedingAttention,
    when: (situation) => moves.needingAttention(situation).length > 0 },
  { group: "look", keys: ["enter"], shown: "↵", hint: "open", help: "open the detail",
    when: inList, act: ({ ui }) => moves.turnTo(ui, "detail") },
  { group: "look", keys: ["escape", "enter"], shown: "esc", hint: "back",
    when: inDetail, act: ({ ui }) => moves.turnTo(ui, "tree") },
  { group: "look", keys: ["o"], shown: "o", hint: "output", when: inDetail, act: moves.expand },
  { group: "look", keys: ["t"], shown: "t", hint: "timeline", help: "timeline or tree",
    when: ({ ui }) => ui.page !== "timeline", act: ({ ui }) => moves.turnTo(ui, "timeline") },
  { group: "look", keys: ["t"], shown: "t", hint: "tree",
    when: ({ ui }) => ui.page === "timeline", act: ({ ui }) => moves.turnTo(ui, "tree") },
  { group: "act", keys: ["s"], shown: "s", hint: "steer", help: "steer before its next step", when: isAtWork, act: dialogs.steer },
  { group: "act", keys: ["i"], shown: "i", hint: "interrupt", help: "interrupt what it is doing", when: hasSupervisor, act: dialogs.interrupt },
  { group: "act", keys: ["p"], shown: "p", hint: "unpause", act: dialogs.togglePause,
    when: ({ agent }) => agent !== undefined && mustPause(agent) },
  { group: "look", keys: ["d"], shown: "d", hint: "diff", help: "its diff, to merge or undo", act: review.open },
  { group: "act", keys: ["p"], shown: "p", hint: "pause", help: "pause or unpause its branch", act: dialogs.togglePause,
    when: (situation) => isAtWork(situation) && !(situation.agent && mustPause(situation.agent)) },
  { group: "act", keys: ["r"], shown: "r", hint: "restart", help: "restart its worker", when: hasSupervisor, act: dialogs.restart },
  { group: "act", keys: ["x"], shown: "x", hint: "abort", help: "abort it and all below it", when: isAtWork, act: dialogs.abort },
  { group: "look", keys: ["/"], shown: "/", hint: "filter", help: "filter the agents", act: dialogs.filter },
  { group: "look", keys: ["left", "h", "right", "l"], shown: "←→", hint: "fold", help: "fold or unfold (also h l)",
    when: inList, act: (context, key) => (way(key) < 0 ? moves.fold : moves.unfold)(context) },
  { group: "look", keys: ["left", "h", "right", "l"], shown: "←→", hint: "agent",
    when: inDetail, act: (context, key) => moves.step(context, way(key)) },
  { group: "look", keys: [" "], shown: "space", act: moves.toggleFold },
  { group: "look", keys: ["z"], shown: "z", help: "fold or unfold all", act: moves.toggleAllFolds },
  { group: "act", keys: ["f"], shown: "f", hint: "follow up", help: "follow up when it would end", when: isAtWork, act: dialogs.followUp },
  { group: "act", keys: ["m"], shown: "m", hint: "model", help: "change its model", when: hasSupervisor, act: dialogs.changeModel },
  { group: "act", keys: ["c"], shown: "c", hint: "compact", help: "compact its conversation", when: isAtWork, act: dialogs.compact },
  { group: "act", keys: ["P"], shown: "P", help: "pause or unpause all", act: dialogs.togglePauseOfAll },
  { group: "act", keys: ["X"], shown: "X", help: "abort the whole run", act: dialogs.abortRun },
  { group: "look", keys: ["pageup", "ctrl-u", "pagedown", "ctrl-d"], shown: "pgup dn", help: "scroll the detail",
    act: (context, key) => moves.scroll(context, pageOf(context, key)) },
  { group: "look", keys: ["o"], shown: "o", help: "whole or brief output", act: moves.expand },
  { group: "look", keys: ["escape"], shown: "esc", help: "back, clear, or dismiss", act: moves.backOut },
  { group: "look", keys: ["?"], shown: "?", help: "this page", act: moves.showHelp },
  { group: "look", keys: ["q"], shown: "q", help: "quit", act: dialogs.quit },
];

// A merge or an undo keeps the diff open, for its outcome, and keeps the prompt shut, since a message resumes the run.
const isSettled = ({ ui }: Situation) => !ui.review?.pending;
const inDiff = (situation: Situation) => isSettled(situation) && !situation.ui.review?.sheet;

// biome-ignore format: a table
export const REVIEW_BINDINGS: Binding[] = [
  ...BINDINGS.filter(({ shown }) => shown === "a"),
  { group: "look", keys: ["escape"], shown: "esc", hint: "back", help: "back", when: isSettled, act: review.back },
  { group: "look", keys: ["enter"], shown: "↵", when: ({ ui }) => ui.review?.sheet !== undefined, act: review.back },
  { group: "look", keys: ["left", "h", "right", "l"], shown: "←→", hint: "file", help: "another file (also h l)",
    when: ({ ui }) => !ui.review?.sheet, act: (context, key) => review.step(context, way(key)) },
  { group: "look", keys: ["up", "k", "down", "j"], shown: "↑↓", hint: "scroll", help: "scroll (also j k)",
    act: (context, key) => review.scroll(context, way(key)) },
  { group: "act", keys: ["m"], shown: "m", hint: "merge", help: "merge its worktree", act: review.merge,
    when: (situation) => inDiff(situation) && review.reviewed(situation)?.worktree !== undefined },
  { group: "act", keys: ["u"], shown: "u", hint: "undo", help: "undo its changes", when: inDiff, act: review.undo },
  { group: "act", keys: ["U"], shown: "U", hint: "redo", help: "redo what was undone", when: inDiff, act: review.redo },
  { group: "look", keys: ["n"], shown: "n", hint: "notes", help: "read the notes whole", act: review.showNotes,
    when: (situation) => inDiff(situation) && Boolean(situation.ui.review && notesOf(situation.ui.review).length) },
  { group: "look", keys: ["tab"], shown: "tab", hint: "prompt", act: moves.toComposer,
    when: (situation) => isSettled(situation) && situation.ui.composer !== undefined },
  { group: "look", keys: ["r"], shown: "r", hint: "refresh", help: "read the diff again", when: inDiff, act: review.readAgain },
  { group: "look", keys: ["pageup", "ctrl-u", "pagedown", "ctrl-d", " "], shown: "pgup dn", help: "scroll by a page",
    act: (context, key) => review.scroll(context, pageOf(context, key)) },
  { group: "look", keys: ["home", "g", "end", "G"], shown: "g G", help: "to the start or the end",
    act: (context, key) => review.scrollToEnd(context, way(key)) },
  ...BINDINGS.filter(({ shown }) => shown === "?" || shown === "q"),
];
