import { redact, type Secrets } from "../../../protocol/secrets.ts";
import { clipLine, clipMiddle } from "../../../system/text/clip.ts";
import { asShown } from "../../../system/text/terminal-text.ts";
import { formatTrailer, TRAILER_KEY, type Trailer } from "./trailers.ts";

const SUBJECT_CHARACTERS = 72;
const TASK_CHARACTERS = 2000;
const ANSWER_CHARACTERS = 4000;
const CONTINUED = " (continued)";

/** A line that git or a forge would act on: a trailer such as `Signed-off-by`, the start of a patch, or scissors. */
const ACTIVE_LINE = /^(?= *\w+(?:-\w+)+ *:|---|diff -|Index: |\S+ -+ >8 -|\(cherry picked from )/gm;

export interface Story {
  /** The task's own, in a batch that gave it one. */
  id?: string;
  task: string;
  answer?: string;
}

/** `isContinued` says that earlier work of the same agent is on the branch. */
export function commitMessage(story: Story, trailer: Trailer, isContinued: boolean, secrets: Secrets): string {
  const [id, task, answer] = [story.id, story.task, story.answer].map((text) => plainText(text ?? "", secrets));
  const heading = [id, task?.split("\n", 1)[0]].filter(Boolean).join(": ") || `The work of ${trailer.name}`;
  const suffix = isContinued ? CONTINUED : "";
  // A squash moves a subject into the body, where trailers are looked for.
  const subject = clipLine(heading.replaceAll(`${TRAILER_KEY}:`, TRAILER_KEY), SUBJECT_CHARACTERS - suffix.length);
  const body = [
    task && !subject.endsWith(task) && `Task: ${clipMiddle(task, TASK_CHARACTERS)}`,
    answer && clipMiddle(answer, ANSWER_CHARACTERS),
  ].flatMap((text) => (text ? text.replace(ACTIVE_LINE, "> ") : []));
  return `${[subject + suffix, ...body, formatTrailer(trailer)].join("\n\n")}\n`;
}

/** Secrets are blanked again at the end, since a control code may have stood in the middle of one. */
function plainText(text: string, secrets: Secrets): string {
  const shown = asShown(redact(text, secrets).replace(/\r\n?|[\u2028\u2029]/g, "\n"));
  return redact(shown.replace(/[^\P{Cc}\n\t]|\p{Bidi_Control}/gu, ""), secrets).trim();
}
