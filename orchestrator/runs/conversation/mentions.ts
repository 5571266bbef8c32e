import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Secrets } from "../../../protocol/secrets.ts";
import { GUARDED, type MayRead } from "../../settings/admission.ts";
import { locateImport } from "../../settings/instructions/imports.ts";
import { parseMarkdown } from "../../settings/instructions/markdown.ts";
import { homeFolder, pathFrom } from "../../settings/paths.ts";
import { attachFiles, type Mention } from "../templates/files.ts";

const QUOTED = /(?<![\p{L}\p{N}])@(?:"((?:\\.|[^"\\\n]){1,1000})"|'([^'\n]{1,1000})')/gu;
/** As in `@main.ts:12-20` and `@main.ts's`. */
const AFTER_NAME = /(?::\d+(?:[-:]\d+)?|['’]s)[.,;:!?)]*$/;

interface MentionContext {
  cwd: string;
  project: string;
  env: NodeJS.ProcessEnv;
  mayRead: MayRead;
  secrets: Secrets;
}

/** What to type for a path. */
export const mentionOf = (path: string) =>
  /[\s"'`\\|<@#”’]|\][([]/.test(path) ? `@${JSON.stringify(path)}` : `@${path}`;

export function attachMentioned(text: string, context: MentionContext): { text: string; warnings: string[] } {
  const quoted: string[] = [];
  // Each stands in the text as a number, so that one in a code block is passed over like any other.
  const numbered = text.replace(QUOTED, (_, double?: string, single = "") => {
    return `@\0${quoted.push(double === undefined ? single : unescaped(double)) - 1} `;
  });
  const mentions = parseMarkdown(numbered).mentions.flatMap((written) => {
    const exact = written.startsWith("\0") ? quoted[Number(written.slice(1))] : undefined;
    return (exact === undefined ? locate(written, context) : judge(exact, pathOf(exact, context), context)) ?? [];
  });
  const warnings: string[] = [];
  const files = attachFiles(mentions, context, (warning) => warnings.push(warning));
  return { text: [text, ...files].join("\n\n"), warnings };
}

function unescaped(text: string): string {
  try {
    return JSON.parse(`"${text}"`);
  } catch {
    return text;
  }
}

function pathOf(name: string, { cwd, project, env }: MentionContext): string {
  return [cwd, project].map((folder) => pathFrom(folder, name, env)).find(existsSync) ?? pathFrom(cwd, name, env);
}

/** Undefined for a person, a decorator or a package. */
function locate(written: string, context: MentionContext): Mention | undefined {
  const plain = written.replace(AFTER_NAME, "");
  const { bare, isSurelyPath } = locateImport(plain, join(context.cwd, "message"), homeFolder(context.env));
  const name = [written, plain, bare].find((each) => /[^.]/.test(each) && existsSync(pathOf(each, context)));
  const isMeant = name !== undefined || isSurelyPath || /\/.*\.[a-z]\w{0,4}$/i.test(bare);
  return isMeant ? judge(name ?? bare, pathOf(name ?? bare, context), context) : undefined;
}

function judge(mention: string, path: string, { mayRead }: MentionContext): Mention {
  return { mention, path, problem: !existsSync(path) ? "There is no such file." : mayRead(path) ? undefined : GUARDED };
}
