import { basename, dirname, join, relative } from "node:path";
import { type MayRead, refusalOf, rootOfSource } from "../admission.ts";
import { locateImport } from "../instructions/imports.ts";
import { parseMarkdown } from "../instructions/markdown.ts";
import { homeFolder, type Where } from "../paths.ts";
import { fillVariables } from "../variables.ts";
import type { Prompt } from "./prompt.ts";
import { shellLinesOf } from "./shell-lines.ts";

// What a prompt reaches for beyond its own text. `brood trust` learns of each by the question whether it is trusted.

/** The shell lines of a project's prompt that wait for `brood trust`. */
export function untrustedLines({ path, inProject, body }: Prompt, where: Where): string[] {
  const file = relative(where.project, path);
  return inProject ? shellLinesOf(body).filter((value) => !where.trusts({ file, key: "shell", value })) : [];
}

export function hasUntrustedHooks({ path, inProject }: Prompt, hooks: object | undefined, where: Where): boolean {
  const file = relative(where.project, path);
  return inProject && hooks !== undefined && !where.trusts({ file, key: "hooks", value: JSON.stringify(hooks) });
}

/** Its `@file` mentions, each with the reason if it cannot be followed. One with an argument in it is text. */
export function mentionsOf(
  prompt: Prompt,
  where: Where,
  mayRead?: MayRead,
): { mention: string; path: string; problem?: string }[] {
  const { path: file, kind, body, variables } = prompt;
  const [own, root] = [dirname(file), rootOfSource(prompt, where)];
  // A skill's paths start at its own folder.
  const folders = kind === "skill" ? [own, where.cwd, where.project] : [where.cwd, where.project, own];
  return parseMarkdown(body).mentions.flatMap((written) => {
    const filled = fillVariables(written, variables);
    // As if the prompt lay in each of these folders.
    const places = folders.map((folder) => locateImport(filled, join(folder, basename(file)), homeFolder(where.env)));
    const place = places.find(({ isFile }) => isFile) ?? places.find(({ isSurelyPath }) => isSurelyPath);
    if (!place) return [];
    const { bare: mention, path, isFile } = place;
    if (!isFile) return mention.includes("$") ? [] : { mention, path, problem: "There is no such file." };
    return { mention, path, problem: refusalOf({ path, root, namedIn: file }, where, mayRead) };
  });
}
