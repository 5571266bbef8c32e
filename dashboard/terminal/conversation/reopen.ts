import { typedPartOf } from "../../../state/typed-part.ts";
import { describeAge } from "./age.ts";
import { type PromptContext, pick, showPanel } from "./context.ts";

export function pickConversation(context: PromptContext): void {
  const { conversation, effects } = context;
  const picks = conversation.list().then((listings) =>
    listings.flatMap((listing) => {
      if (listing.status === "unreadable") return [];
      const { run, name, title, status, lastEventAt } = listing;
      const standing = run === conversation.view?.id ? "open here" : status;
      return {
        label: (name ? `${name}: ` : "") + typedPartOf(title),
        note: `${describeAge(lastEventAt).padStart(8)}  ${standing.padEnd("succeeded".length)}  ${run}`,
        choose: () => effects.report(switchTo(context, run)),
      };
    }),
  );
  pick(context, "Open a conversation", "This project has had no conversation yet.", picks);
}

/** With no run, to a new conversation. */
export async function switchTo(context: PromptContext, run?: string): Promise<void> {
  showNotes(context, await context.conversation.open(run));
}

/** What there is to say on opening a conversation. */
export function showNotes(context: PromptContext, notes: string[]): void {
  if (notes.length > 0) showPanel(context, "Note", notes.join("\n"));
}
