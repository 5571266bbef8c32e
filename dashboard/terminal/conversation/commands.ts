import { existsSync } from "node:fs";
import { nearest } from "../../../orchestrator/settings/nearest.ts";
import { EFFORTS } from "../../../protocol/effort.ts";
import { findAgent } from "../../../state/tree.ts";
import { confirm } from "../input/dialogs.ts";
import { isLeadAtWork } from "../lead.ts";
import { readDiff } from "../review.ts";
import type { Scene } from "../scene.ts";
import { changeOrAsk } from "./conflicts.ts";
import { type PromptContext, pick, showPanel } from "./context.ts";
import { describeAgents, describeCost, describeHelp } from "./pages.ts";
import { pickConversation, switchTo } from "./reopen.ts";
import { pickRewind } from "./rewind.ts";

interface SlashCommand {
  name: string;
  aliases?: string[];
  /** How its argument is written. Without this it takes none. */
  args?: string;
  about: string;
  /** What completes its argument. */
  values?(context: PromptContext): Promise<string[]>;
  /** A text that it resolves to goes in the footer. */
  run(context: PromptContext, args: string): unknown;
}

const LEVELS = [...EFFORTS, "default"] as const;

/** The table behind the prompt's commands, their completion and `/help`. */
// biome-ignore format: a table
export const COMMANDS: SlashCommand[] = [
  { name: "help", about: "List the commands and keys", run: (context) => showPanel(context, "Help", describeHelp(COMMANDS)) },
  { name: "model", args: "[name]", about: "Change the lead's model", run: chooseModel, values: ({ conversation }) => conversation.models() },
  { name: "effort", args: "[level]", about: "Change how hard it thinks", run: chooseEffort, values: async () => [...LEVELS] },
  { name: "compact", args: "[what to keep]", about: "Replace the conversation with a summary", run: compact },
  { name: "diff", args: "[agent]", about: "Show what has changed in your files", run: openDiff },
  { name: "undo", args: "[all]", about: "Take back the last message's changes to files", run: undo, values: async () => ["all"] },
  { name: "redo", about: "Put back what /undo took", run: (context) => changeFiles(context, "Redo", (leave) => context.conversation.redo(leave)) },
  { name: "rewind", about: "Go back to an earlier message, or to its files", run: pickRewind },
  { name: "cost", about: "Show tokens, cost and context", run: (context) => showPanel(context, "Cost", describeCost(sceneOf(context))) },
  { name: "agents", about: "List the agents at work, and those it can start", run: showAgents },
  { name: "new", aliases: ["clear"], about: "Begin a new conversation", run: (context) => switchTo(context) },
  { name: "resume", args: "[run]", about: "Open an earlier conversation", run: (context, run) => (run ? switchTo(context, run) : pickConversation(context)) },
  { name: "quit", aliases: ["exit"], about: "Leave; brood --continue comes back", run: ({ effects }) => effects.quit() },
];

export const findCommand = (typed: string) =>
  COMMANDS.find(({ name, aliases }) => name === typed || aliases?.includes(typed));

/** A command that is misspelt must not go to the lead as a message. */
export function checkSlip(typed: string, args: string): void {
  const names = COMMANDS.filter((command) => !args || command.args).map(({ name }) => name);
  const meant = existsSync(`/${typed}`) ? undefined : nearest(typed, names);
  if (meant)
    throw new Error(`There is no /${typed}. Did you mean /${meant}? To send this to the lead, put a word first.`);
}

function sceneOf({ scene }: PromptContext): Scene {
  if (!scene) throw new Error("The conversation has not begun. Send a message first.");
  return scene;
}

async function chooseModel(context: PromptContext, name: string): Promise<string | undefined> {
  const { conversation, composer, scene, effects } = context;
  if (name) return `The lead's next request goes to ${await conversation.setModel(name)}`;
  const present = composer.upcoming.model ?? scene?.run.topLevel[0]?.model;
  const asPick = (label: string) => ({
    label,
    note: label === present ? "in use" : "",
    choose: () => effects.report(chooseModel(context, label)),
  });
  const picks = conversation.models().then((names) => names.map(asPick));
  pick(context, "Model", "No provider lists a model. Name one: /model provider/id", picks);
  return undefined;
}

async function chooseEffort(context: PromptContext, typed: string): Promise<string | undefined> {
  const { conversation, composer, effects } = context;
  if (!typed) {
    const picks = LEVELS.map((label) => ({
      label,
      note: label === (composer.upcoming.effort ?? "default") ? "in use" : "",
      choose: () => effects.report(chooseEffort(context, label)),
    }));
    pick(context, "Effort", "", picks);
    return undefined;
  }
  const level = LEVELS.find((each) => each === typed.toLowerCase());
  if (!level) throw new Error(`There is no effort "${typed}". Choose from: ${LEVELS.join(", ")}.`);
  await conversation.setEffort(level === "default" ? undefined : level);
  return level === "default"
    ? "Once the lead has answered, the settings decide its effort"
    : `The lead's effort is ${level}`;
}

async function compact(context: PromptContext, instructions: string): Promise<string> {
  const hasAnswered = context.scene?.run.ended?.status === "succeeded";
  await context.conversation.compact(instructions || undefined);
  return hasAnswered ? "Compacting the conversation" : "The lead compacts before its next model request";
}

async function openDiff(context: PromptContext, id: string): Promise<void> {
  const { ui, composer, effects } = context;
  const { run } = sceneOf(context);
  ui.review = { agent: id ? findAgent(run, id).id : undefined, reply: {}, index: 0, isFromPrompt: true };
  composer.focused = false;
  void readDiff(ui.review, effects);
}

function undo(context: PromptContext, args: string): void {
  if (args && args !== "all") throw new Error("/undo takes `all`, or nothing. /diff AGENT can undo one agent's work.");
  changeFiles(context, "Undo", (leave) => context.conversation.undo(args === "all", leave));
}

function changeFiles(
  context: PromptContext,
  title: string,
  change: (leave: string[]) => Promise<{ message: string }>,
): void {
  const apply = () => changeOrAsk(context, async (leave) => showPanel(context, title, (await change(leave)).message));
  if (isLeadAtWork(context.scene))
    confirm(context, `${title} now?`, "The lead is at work. This first suspends the run.", apply);
  else apply();
}

async function showAgents(context: PromptContext): Promise<void> {
  showPanel(context, "Agents", describeAgents(context.scene, await context.conversation.agents()));
}
