import { statSync } from "node:fs";
import { redact } from "../../../protocol/secrets.ts";
import { messageOf, UsageError } from "../../../system/errors.ts";
import type { MayRead } from "../../settings/admission.ts";
import { readText } from "../../settings/files.ts";
import { mentionsOf } from "../../settings/templates/reach.ts";
import type { PromptCall } from "./call.ts";

const MAX_FILE_BYTES = 256 * 1024;
const MAX_TOTAL_BYTES = 1024 * 1024;

/** The text of each `@file`, once. One that is left out is named to the person and to the model. */
export function attachFiles(mayRead: MayRead, { prompt, where, settings, warn }: PromptCall): string[] {
  const mentions = new Map(mentionsOf(prompt, where, mayRead).map((each) => [each.path, each]));
  let total = 0;
  return [...mentions.values()].flatMap(({ mention, path, problem }) => {
    try {
      if (problem) throw new UsageError(problem);
      const { size } = statSync(path);
      if (size > MAX_FILE_BYTES) throw new UsageError("It is over the limit of 256 KB.");
      if (total + size > MAX_TOTAL_BYTES) throw new UsageError("The files together are over the limit of 1 MB.");
      const text = redact(readText(path), settings.secrets);
      total += size;
      return `<file path=${JSON.stringify(path)}>\n${text.trimEnd()}\n</file>`;
    } catch (error) {
      const note = `The text of @${mention} is left out: ${messageOf(error)}`;
      warn(note);
      return `[${note}]`;
    }
  });
}
