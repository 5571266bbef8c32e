import { draftOf } from "../input/editor.ts";
import { dismissWarnings, select } from "../input/moves.ts";
import { type Request, requestInHand, shownRequest } from "../requests.ts";
import { checkSlip, findCommand } from "./commands.ts";
import { giveBack } from "./composer.ts";
import { holdTurn, type PromptContext } from "./context.ts";
import { runShell } from "./shell.ts";

const CALL = /^\/([a-z]+)(?:\s+(.*))?$/is;
/** A bare "no" also begins other sentences, such as "no need to hurry". */
const DENIAL = /^(?:deny[\s,:]+|(?:no?|deny)(?:[,:;]|[.!]\s|\s+[-–—]\s)\s*)(\S.*)/is;
const VERDICTS = new Map([
  ...["allow", "y", "yes"].map((word) => [word, "allow"] as const),
  ...["deny", "n", "no"].map((word) => [word, "deny"] as const),
  ["always", "always"],
]);
const DONE: Record<string, string> = { allow: "Allowed", always: "Allowed, for the rest of the run", deny: "Denied" };

/** Enter: the draft is a verdict, a command, an answer or a message. */
export function submit(context: PromptContext): void {
  const { ui, scene, composer } = context;
  const text = composer.draft.text.trim();
  const request = requestInHand(scene, ui);
  const verdict = VERDICTS.get(text.toLowerCase().replace(/[.!]$/, ""));
  if (verdict && !request && holdVerdict(context)) return;
  composer.draft = draftOf();
  if (!composer.shell) composer.panel = undefined;
  if (request?.kind === "approval" && verdict) answer(context, request, verdict, text);
  else takeLine(context, text, request);
}

function takeLine(context: PromptContext, text: string, request?: Request): void {
  const { composer, effects } = context;
  composer.history.close(text);
  const act = () => dispatch(context, text, request);
  const acting = composer.turn ? composer.turn.then(act) : act();
  if (!acting) return;
  holdTurn(composer, acting);
  effects.report(acting, () => giveBack(composer, text));
}

/** A verdict that was begun with no approval showing, or under one that is gone, goes nowhere until Enter is pressed again. */
function holdVerdict({ ui, scene, composer }: PromptContext): boolean {
  const shown = shownRequest(scene, ui);
  if (shown) ui.error = "This request came while you typed. Read it: Enter again gives it this answer.";
  else if (composer.begunAt) ui.error = "That request is no longer open. Enter again sends this to the lead.";
  composer.begunAt = shown?.request;
  return ui.error !== undefined;
}

/** Returns what the next line must wait for, if anything. */
function dispatch(context: PromptContext, text: string, request?: Request): Promise<void> | undefined {
  if (text.startsWith("!")) return runShell(context, text);
  const [, name, args = ""] = CALL.exec(text) ?? [];
  if (name) return call(context, { name: name.toLowerCase(), args, text }, request);
  send(context, text, request);
  return undefined;
}

async function call(context: PromptContext, typed: { name: string; args: string; text: string }, request?: Request) {
  const { name, args, text } = typed;
  // Settings that cannot be read must not keep anyone from /quit. A message says what is wrong with them.
  const callables = await context.conversation.callables().catch(() => []);
  const isUsers = callables.some((each) => each.name.toLowerCase() === name);
  const command = isUsers ? undefined : findCommand(name);
  if (!command && !isUsers && request?.kind !== "question") checkSlip(name, args);
  if (!command) return send(context, text, request);
  const run = async () => {
    if (args && !command.args)
      throw new Error(`/${name} takes nothing after it. To send this to the lead, put a word first.`);
    return command.run(context, args);
  };
  // As in a shell, a command that failed is in the history and not in the prompt.
  context.effects.report(run());
}

function send(context: PromptContext, text: string, request?: Request): void {
  const reason = request && DENIAL.exec(text)?.[1];
  if (request?.kind === "question") answer(context, request, text, text);
  else if (request && reason) answer(context, request, "deny", text, reason);
  else say(context, text, request);
}

function say(context: PromptContext, text: string, request?: Request): void {
  const { ui, scene, composer, conversation, effects } = context;
  select(ui, scene?.run.topLevel[0]);
  dismissWarnings(context);
  ui.anchor = undefined;
  if (!ui.review?.pending) ui.review = undefined;
  composer.sending++;
  const said = conversation.say(text).finally(() => composer.sending--);
  const notice = request && "Sent as a message. The approval still waits for allow or deny";
  effects.report(
    said.then(() => notice),
    () => giveBack(composer, text),
  );
}

function answer(
  context: PromptContext,
  { request, agent, kind }: Request,
  text: string,
  typed: string,
  reason?: string,
) {
  const { composer, conversation, effects } = context;
  const give = async () => {
    if (reason) await conversation.view?.command({ action: "steer", agent, text: reason });
    await conversation.answer(request, text);
    return kind === "approval" ? DONE[text] : `Answered ${agent}`;
  };
  // A verdict is one word, and would only be in the way of the next.
  effects.report(give(), () => (kind === "question" || reason) && giveBack(composer, typed));
}
