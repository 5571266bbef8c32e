import { resolve } from "node:path";
import { callsOf } from "../../../protocol/conversation.ts";
import { toOriginal } from "../../../protocol/copies.ts";
import type { Event } from "../../../protocol/events.ts";
import type { Where } from "../../../protocol/rules/path-pattern.ts";
import { authorsOf } from "../../../state/changes.ts";
import { expandHome } from "../../../system/paths.ts";
import { wordsOfCommands } from "../../settings/named-scripts.ts";

const MAX_PATH_CHARACTERS = 1024;
const MAX_COMMAND_CHARACTERS = 4096;
/** A word with a slash, or where `cd` goes, also in a quoted script. A wrong guess names no folder that exists. */
const PATH_IN_COMMAND = /(?<=\bcd\s{1,9})[^\s"';&|<>()]+|(?<![^\s"'=;&|<>(])[^\s"'=;&|<>()/]*\/[^\s"';&|<>()]*/g;
/** Any word after these may be a path. After others, such as `npm test`, a bare word is likelier something else. */
const TAKES_PATHS = /^(cd|pushd|ls|tree|find|du|cat|head|tail|wc|stat|grep|rg|cp|mv|rm|touch)$/;

/** Gives the files and folders that an event shows an agent to work on, as paths among the person's. */
export function touchesOf(agent: string, { cwd, copies }: Required<Where>, root: string): (event: Event) => string[] {
  const original = toOriginal(copies);
  const from = (folder: string, path: string) => resolve(folder, expandHome(path));
  const inCall = ({ args: { path, file_path, cwd: own, command } }: { args: Record<string, unknown> }) => {
    const folder = isPath(own) ? from(cwd, own) : cwd;
    const words = typeof command === "string" ? pathsIn(command.slice(0, MAX_COMMAND_CHARACTERS)) : [];
    const named = [path, file_path, ...words].filter(isPath).map((each) => from(folder, each));
    return (folder === cwd ? named : [folder, ...named]).map(original);
  };
  return (event) => {
    if (event.type === "files.changed" && authorsOf(event).includes(agent))
      return event.files.map(({ path }) => resolve(root, path));
    if (event.type === "tool.started" && event.agent === agent) return inCall(event);
    if (event.type !== "agent.created" || event.agent !== agent) return [];
    return (event.history ?? []).flatMap((entry) => (entry.role === "assistant" ? callsOf(entry).flatMap(inCall) : []));
  };
}

function pathsIn(command: string): string[] {
  const words = wordsOfCommands(command).flatMap(([program = "", ...args]) => {
    const operands = args.filter((word) => word && !word.startsWith("-"));
    if (!TAKES_PATHS.test(program)) return operands.filter((word) => word.includes("/"));
    return /^(grep|rg)$/.test(program) ? operands.slice(1) : operands;
  });
  return [...new Set([...(command.match(PATH_IN_COMMAND) ?? []), ...words])];
}

const isPath = (value: unknown): value is string =>
  typeof value === "string" && value.length <= MAX_PATH_CHARACTERS && !value.includes("\0");
