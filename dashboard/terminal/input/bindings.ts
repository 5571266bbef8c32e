import type { Context, Situation } from "./context.ts";
import * as dialogs from "./dialogs.ts";
import * as moves from "./moves.ts";

export interface Binding {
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

/** The one table behind the keys, the footer and the help. The footer shows them in this order, as far as they fit. */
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
  { group: "act", keys: ["X"], shown: "X", help: "abort the whole run", act: dialogs.abortRun },
  { group: "look", keys: ["pageup", "ctrl-u", "pagedown", "ctrl-d"], shown: "pgup dn", help: "scroll the detail",
    act: (context, key) => moves.scroll(context, way(key) * Math.max(1, (context.detail?.height ?? 0) - 1)) },
  { group: "look", keys: ["o"], shown: "o", help: "whole or brief output", act: moves.expand },
  { group: "look", keys: ["escape"], shown: "esc", help: "back, clear, or dismiss", act: moves.backOut },
  { group: "look", keys: ["?"], shown: "?", help: "this page", act: moves.showHelp },
  { group: "look", keys: ["q"], shown: "q", help: "quit", act: dialogs.quit },
];
