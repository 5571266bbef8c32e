import type { EventSource } from "./event-source.ts";
import { withoutRewound } from "./rewind.ts";

/** How a file, a note on one, or a person's own command begins. In a title the line breaks have become a space. */
const ADDED = /(?:\n\n| )(?:<file path="|\[The text of @|I ran a command myself, which )/;

/** A message without what Brood has added to its end. */
export const typedPartOf = (message: string) => message.split(ADDED, 1)[0] ?? message;

/** The person's own commands that went with a message. */
export const commandsIn = (message: string): string[] =>
  message.match(/^I ran a command myself, which [^\n]*\n<command>\n.*?\n<\/output>$/gms) ?? [];

/** What a person has said to the lead, on the present branch of its conversation. */
export function personsMessages(source: EventSource): { seq: number; text: string }[] {
  const said = Iterator.from(source.read({ agent: "1" })).filter(({ type }) =>
    ["agent.created", "message.delivered", "agent.rewound"].includes(type),
  );
  return withoutRewound(said).flatMap((event) => {
    if (event.type === "agent.created") return { seq: event.seq, text: event.task };
    return event.type === "message.delivered" && event.from === "person" ? { seq: event.seq, text: event.text } : [];
  });
}
