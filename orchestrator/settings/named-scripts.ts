import { basename, resolve } from "node:path";
import { isFile } from "./files.ts";

const TOKEN = /(?:"[^"]*"|'[^']*'|\\.|[^\s;&|()`<>"'\\])+|[;&|()`\n]/gs;
const SEPARATOR = /^[;&|()`\n]$/;
const REPOSITORY_ROOT = /\$\(git rev-parse --show-toplevel[^)]*\)/g;
const VARIABLE = /\$\{(\w+)(?::?-[^}]*)?\}|\$(\w+)/g;
/** What may stand before the program: a keyword, a wrapper, an option, a number or an assignment. */
const PRELUDE =
  /^(if|then|elif|else|do|while|[!{]|env|exec|command|time|timeout|nice|nohup|xargs|npx|pnpm|poetry|run|-.*|\d+\w?|\w+=.*)$/s;
const INTERPRETER = /^((ba|z|da)?sh|source|\.|node|deno|bun|tsx|ts-node|uv|python[\d.]*|ruby|perl|php|pwsh|go)$/;

/**
 * The files that a shell command plainly runs: as its program, or as an interpreter's script. One that it only reads
 * or writes, such as a log, is not among them.
 */
export function scriptsNamedIn(command: string, folder: string, variables: Record<string, string>): string[] {
  let here = folder;
  return wordsOfCommands(command.replace(REPOSITORY_ROOT, "$CLAUDE_PROJECT_DIR")).flatMap((words) => {
    if (words[0] !== "cd") return scriptsAmong(words, here, variables);
    here = resolve(here, expanded(words[1] ?? "", variables));
    return [];
  });
}

/** The same for a command that is already split into words. */
export function scriptsAmong(words: string[], folder: string, variables: Record<string, string>): string[] {
  const [program, ...args] = words.slice(
    Math.max(
      0,
      words.findIndex((word) => !PRELUDE.test(word)),
    ),
  );
  if (program === undefined) return [];
  const fileAt = (word: string) => [resolve(folder, expanded(word, variables))].filter(isFile);
  if (!INTERPRETER.test(basename(program))) return program.includes("/") ? fileAt(program) : [];
  for (const [index, word] of args.entries()) {
    if (/^-\w?c$/.test(word)) return scriptsNamedIn(args[index + 1] ?? "", folder, variables);
    if (word === "-m") break;
    if (fileAt(word).length > 0) return fileAt(word);
  }
  return [];
}

/** Every file that is there and that a word of a shell command names, whatever the command does with it. */
export function filesNamedIn(command: string, folder: string): string[] {
  const variables = { CLAUDE_PROJECT_DIR: folder, PWD: folder };
  const words = wordsOfCommands(command.replace(REPOSITORY_ROOT, "$CLAUDE_PROJECT_DIR")).flat();
  const named = words
    .flatMap((word) => [word, ...word.split(/[\s="';|&()]+/)])
    .map((word) => resolve(folder, expanded(word, variables)));
  return [...scriptsNamedIn(command, folder, variables), ...named.filter(isFile)];
}

/** Those that a shell command looks for on `PATH`. */
export const programsIn = (command: string) =>
  wordsOfCommands(command)
    .flatMap((words) => words.find((word) => !PRELUDE.test(word)) ?? [])
    .filter((word) => /^\w[\w.+-]*$/.test(word));

/** The words of each simple command in a shell line, without their quotes. Nothing is expanded. */
export function wordsOfCommands(line: string): string[][] {
  const commands: string[][] = [[]];
  for (const token of line.match(TOKEN) ?? []) {
    if (SEPARATOR.test(token)) commands.push([]);
    else commands.at(-1)?.push(token.replace(/"([^"]*)"|'([^']*)'|\\(.)/gs, "$1$2$3"));
  }
  return commands;
}

const expanded = (word: string, variables: Record<string, string>) =>
  word.replace(VARIABLE, (whole, braced?: string, bare?: string) => variables[braced ?? bare ?? ""] ?? whole);
