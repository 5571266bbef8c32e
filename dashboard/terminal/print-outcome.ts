import { sanitize } from "../text.ts";
import type { Review } from "./review.ts";

/** The dashboard may close at any moment, as when its run ends. What became of the person's files is still said. */
export async function printOutcome({ pending, sheet }: Review, out: NodeJS.WritableStream): Promise<void> {
  if (pending) out.write(`${pending.name} is under way. Waiting for it to end.\n`);
  const outcome = (await pending?.outcome) ?? sheet;
  if (outcome && outcome.kind !== "notes") out.write(`${outcome.title}.\n${sanitize(outcome.text).trimEnd()}\n`);
}
