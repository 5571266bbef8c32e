import { basename } from "node:path";
import { parseArgs } from "node:util";
import { UNKNOWN } from "../../protocol/rules/wildcard.ts";
import { tokensOf } from "./options.ts";

/** What a command runs in its turn. `input` is a script on its standard input. */
type Inner = { kind: "command"; words: string[] } | { kind: "script"; script: string } | { kind: "input" };

/** For each program that runs the rest of its line: its options that take a value, as `short:long`. */
const WRAPPERS = new Map([
  ["builtin", ""],
  ["busybox", ""],
  ["command", ""],
  ["doas", "u: C:"],
  ["env", "u:unset C:chdir S:split-string a:argv0"],
  ["exec", "a:"],
  ["flock", "w:timeout E:conflict-exit-code"],
  ["ionice", "c:class n:classdata"],
  ["nice", "n:adjustment"],
  ["nohup", ""],
  ["setsid", ""],
  ["stdbuf", "i:input o:output e:error"],
  ["sudo", "u:user g:group C:close-from D:chdir h:host p:prompt R:chroot T:command-timeout U:other-user r:role t:type"],
  ["time", "f:format o:output"],
  ["timeout", "s:signal k:kill-after"],
  ["watch", "n:interval"],
  ["xargs", "a:arg-file d:delimiter E: I: L: n:max-args P:max-procs s:max-chars"],
]);
const SHELLS = new Set(["bash", "sh", "dash", "ash", "ksh", "zsh"]);
const FIND_ACTIONS = new Set(["-exec", "-execdir", "-ok", "-okdir"]);

export function innerOf([program = "", ...args]: string[]): Inner[] {
  const name = basename(program);
  if (SHELLS.has(name)) return shellInner(args);
  if (name === "source" || name === ".") return args[0]?.startsWith("/dev/") ? [{ kind: "input" }] : [];
  if (name === "eval") return [script(split(args, "").rest.join(" "))];
  if (name === "trap") return split(args, "").rest.slice(0, 1).map(script);
  if (name === "su") return [script(parseArgs({ args, strict: false, options: SU }).values.command ?? UNKNOWN)];
  if (name === "find") return findInner(args);
  const valued = WRAPPERS.get(name);
  return valued === undefined ? [] : wrapperInner(name, split(args, valued));
}

const SU = { command: { type: "string", short: "c" } } as const;

/** So that `git push*` holds for `git -C lib push`. */
export function withoutGitOptions(words: string[]): string[] {
  return words[0] === "git" ? ["git", ...split(words.slice(1), "C: c: :git-dir :work-tree :namespace").rest] : words;
}

function wrapperInner(name: string, { options, rest }: ReturnType<typeof split>): Inner[] {
  switch (name) {
    case "command":
      return options.has("v") || options.has("V") ? [] : command(rest);
    case "env":
    case "sudo": {
      const start = rest.findIndex((word) => !/^(\w+=|-$)/.test(word));
      const words = start === -1 ? [] : rest.slice(start);
      if (options.has("split-string")) return [script([options.get("split-string"), ...words].join(" "))];
      const opensShell = name === "sudo" && words.length === 0 && (options.has("s") || options.has("i"));
      return opensShell ? [{ kind: "input" }] : command(words);
    }
    case "flock":
      return rest[1] === "-c" ? [script(rest[2] ?? "")] : command(rest.slice(1));
    case "timeout":
      return command(rest.slice(1));
    case "watch":
      return [script(rest.join(" "))];
    case "xargs": {
      const words = rest.map((word) => word.replaceAll(options.get("I") ?? "{}", UNKNOWN));
      return command(options.has("I") || rest.length === 0 ? words : [...words, UNKNOWN]);
    }
    default:
      return command(rest);
  }
}

function shellInner(args: string[]): Inner[] {
  const { options, rest } = split(
    args.map((arg) => arg.replace(/^\+(?=[a-zA-Z]+$)/, "-")),
    "o: O: :rcfile :init-file",
  );
  const [first] = rest;
  if (options.has("c")) return [script(first ?? "")];
  if (options.has("version") || options.has("help")) return [];
  return first === undefined || first === "-" || first.startsWith("/dev/") || options.has("s")
    ? [{ kind: "input" }]
    : [];
}

function findInner(args: string[]): Inner[] {
  const commands: string[][] = [];
  let open: string[] | undefined;
  for (const [at, arg] of args.entries()) {
    if (arg === ";" || (arg === "+" && args[at - 1] === "{}")) open = undefined;
    else if (open) open.push(arg.replaceAll("{}", UNKNOWN));
    else if (FIND_ACTIONS.has(arg)) {
      open = [];
      commands.push(open);
    }
  }
  return commands.flatMap(command);
}

/** Parts a program's own options from the first operand and all that follows it. */
function split(args: string[], valued: string) {
  const tokens = tokensOf(args, valued);
  const start = tokens.find(({ kind }) => kind === "positional")?.index ?? args.length;
  const options = new Map<string, string | undefined>();
  for (const token of tokens) if (token.kind === "option" && token.index < start) options.set(token.name, token.value);
  return { options, rest: args.slice(start) };
}

const command = (words: string[]): Inner[] => (words.length === 0 ? [] : [{ kind: "command", words }]);
const script = (text: string | boolean): Inner => ({ kind: "script", script: String(text) });
