import { setTimeout as sleep } from "node:timers/promises";
import { asShown } from "../../../system/text/terminal-text.ts";
import { oneLine } from "../../text.ts";
import { pagerOf } from "../views/pager.ts";
import { linesOf } from "../views/passage.ts";
import { bold, dim, wary } from "../views/style.ts";
import { giveBack, type Panel } from "./composer.ts";
import type { PromptContext } from "./context.ts";

/** While it runs only its end is shown, since each frame lays that out anew. */
const TAIL_CHARACTERS = 4000;
/** A message that is typed at once after a quick command is meant to go with its output. */
const WAIT_MS = 2000;

/** `!command`, or `!!command` for one that the lead is not told of. */
export async function runShell({ composer, conversation, effects }: PromptContext, text: string): Promise<void> {
  if (composer.shell) throw new Error("Your last command is still running. Esc stops it.");
  const isShared = !text.startsWith("!!");
  const command = text.slice(isShared ? 1 : 2).trim();
  const panel: Panel = { title: bold(`$ ${oneLine(command)}`), note: wary("running"), pager: pagerOf([]) };
  const stop = new AbortController();
  [composer.panel, composer.shell] = [panel, stop];
  let tail = "";
  const onOutput = (piece: string) => {
    tail = (tail + piece).slice(-TAIL_CHARACTERS);
    panel.pager = pagerOf(linesOf(asShown(tail.toWellFormed())), Number.POSITIVE_INFINITY);
    effects.redraw();
  };
  const run = async () => {
    const { output, ending } = await conversation.runCommand(command, { isShared, signal: stop.signal, onOutput });
    panel.pager = pagerOf(output ? linesOf(output) : linesOf("No output.", dim), Number.POSITIVE_INFINITY);
    panel.note = oneLine(ending, 60);
    composer.panel = panel;
  };
  const running = run().finally(() => {
    composer.shell = undefined;
  });
  effects.report(running, () => {
    if (composer.panel === panel) composer.panel = undefined;
    giveBack(composer, text);
  });
  await Promise.race([running.catch(() => {}), sleep(WAIT_MS, undefined, { ref: false })]);
}
