import { type Key, LIST_STEPS } from "../input/key.ts";
import { COMMANDS, findCommand } from "./commands.ts";
import type { Completion, Offer } from "./composer.ts";
import type { PromptContext } from "./context.ts";

/** Of the text before the cursor. */
const COMMAND = /^\/([^\s/]*)$/;
const ARGUMENT = /^\/([a-z]+) +(\S*)$/;
const MENTION = /(?<=^|[\s(])@(?:"([^"\n]*)"?|([^\s"]*))$/;
const MAX_WORD = 1000;

/** Looks for what could complete the word before the cursor. A late reply goes to a list that is no longer shown. */
export function updateCompletion(context: PromptContext): void {
  const { composer, effects } = context;
  const { text, cursor } = composer.draft;
  const { kind, word, offers } = lookUp(context, text.slice(0, cursor)) ?? {};
  if (!kind || word === undefined || !offers) return;
  const completion: Completion = { kind, from: cursor - word.length, index: 0 };
  composer.completion = completion;
  const fill = async () => {
    // Whatever keeps them from being found is said once the line is sent.
    completion.offers = await offers.catch(() => []);
    if (composer.completion === completion && completion.isChosen) accept(context, completion);
  };
  effects.report(fill());
}

/** Whether the list has taken the key. */
export function inCompletion(context: PromptContext, { name }: Key): boolean {
  const { composer } = context;
  const { completion } = composer;
  if (!completion) return false;
  const [count, step] = [completion.offers?.length ?? 0, LIST_STEPS[name]];
  if (name === "tab" && !completion.offers) completion.isChosen = true;
  else if (name === "tab") accept(context, completion);
  else if (count === 0) return false;
  else if (step) [completion.index, completion.isChosen] = [(completion.index + step + count) % count, true];
  else if (name === "escape") composer.completion = undefined;
  else if (name === "enter" && (completion.isChosen || isUnfinished(completion, composer.draft.text)))
    accept(context, completion);
  else return false;
  return true;
}

/** Only the start of a command's name is surely not meant as it stands. */
function isUnfinished({ kind, offers = [] }: Completion, text: string): boolean {
  const typed = text.toLowerCase();
  const isWhole = findCommand(typed.slice(1)) || offers.some(({ text }) => text.trim().toLowerCase() === typed);
  return kind === "command" && !isWhole && offers[0]?.text.toLowerCase().startsWith(typed) === true;
}

function accept(context: PromptContext, { from, offers, index }: Completion): void {
  const { composer } = context;
  const { text, cursor } = composer.draft;
  const offer = offers?.[index];
  composer.completion = undefined;
  if (!offer) return;
  composer.draft = { text: text.slice(0, from) + offer.text + text.slice(cursor), cursor: from + offer.text.length };
  updateCompletion(context);
}

type Lookup = { kind: Completion["kind"]; word: string; offers?: Promise<Offer[]> };

function lookUp(context: PromptContext, before: string): Lookup | undefined {
  const [, name] = COMMAND.exec(before) ?? [];
  if (name !== undefined) return { kind: "command", word: before, offers: findCallable(context, name) };
  const [, command = "", word = ""] = ARGUMENT.exec(before) ?? [];
  const values = findCommand(command)?.values?.(context);
  if (values) {
    const offers = values.then((all) =>
      matching(
        all.map((label) => ({ label, text: `${label} ` })),
        word,
      ),
    );
    return { kind: "argument", word, offers };
  }
  const [mention, quoted, bare = ""] = (!before.startsWith("!") && MENTION.exec(before.slice(-MAX_WORD))) || [];
  return mention ? { kind: "path", word: mention, offers: findPaths(context, quoted ?? bare) } : undefined;
}

async function findCallable({ conversation }: PromptContext, typed: string): Promise<Offer[]> {
  const callables = await conversation.callables().catch(() => []);
  const builtIn = COMMANDS.filter(({ name }) => !callables.some((each) => each.name.toLowerCase() === name));
  const offers = [
    ...builtIn.map(({ name, args, about }) => ({ name, label: `/${name}${args ? ` ${args}` : ""}`, note: about })),
    ...callables.map(({ name, kind, description }) => ({ name, label: `/${name}`, note: `${kind}: ${description}` })),
  ];
  return matching(
    offers.map(({ name, ...offer }) => ({ ...offer, text: `/${name} ` })),
    typed,
  );
}

/** A folder is left open, for the next key to go on in. */
async function findPaths({ conversation }: PromptContext, query: string): Promise<Offer[]> {
  const paths = await conversation.findPaths(query);
  return paths.map(({ path, mention }) => ({ label: path, text: path.endsWith("/") ? mention : `${mention} ` }));
}

/** The whole name first, then those that begin so, then those that hold it. */
function matching(offers: Offer[], typed: string): Offer[] {
  const wanted = typed.toLowerCase();
  const rankOf = ({ text }: Offer) => {
    const name = text.trim().replace(/^\//, "").toLowerCase();
    return [name === wanted, name.startsWith(wanted), name.includes(wanted)].indexOf(true);
  };
  return offers.filter((offer) => rankOf(offer) >= 0).sort((a, b) => rankOf(a) - rankOf(b));
}
