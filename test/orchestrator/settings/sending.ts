import { cpSync, existsSync, mkdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { loadSettings } from "../../../orchestrator/settings/load.ts";
import { packSettings } from "../../../orchestrator/settings/sent/pack.ts";
import { unpackSettings } from "../../../orchestrator/settings/sent/unpack.ts";
import { fileAction } from "../../../protocol/rules/action.ts";
import { pathContextOf } from "../../../protocol/rules/path-pattern.ts";
import { judgeActions, parseSet } from "../../../protocol/rules/verdict.ts";
import { machine } from "./machine.ts";

/** A sender, whose project has these ignored files and folders. */
export function sender(files = {}, { ignored = [], env = {} } = {}) {
  const world = machine(files, { PATH: process.env.PATH, ...env });
  const isIgnored = (path) => ignored.some((name) => `${relative(world.project, path)}/`.startsWith(`${name}/`));
  const travels = (path) => existsSync(path) && !isIgnored(path);
  const invocation = (flags = {}) => ({ cwd: world.project, flags, env: world.env });
  const pack = (flags) => packSettings(invocation(flags), { travels });

  /** A machine with these files of its own, and a copy of the project as it is now. */
  const checkOut = (own = {}, variables = {}) => {
    const there = machine(own, { PATH: process.env.PATH, ...variables });
    cpSync(world.project, there.project, {
      recursive: true,
      verbatimSymlinks: true,
      filter: (path) => !isIgnored(path),
    });
    let lives = 0;
    const receive = async ({ sent, flags }, more = {}) => {
      const folder = join(dirname(there.project), `life-${++lives}`);
      mkdirSync(folder);
      const place = { root: there.project, cwd: there.project, env: there.env };
      const added = await unpackSettings(JSON.parse(JSON.stringify(sent)), { folder, ...place, ...more });
      return loadSettings({ cwd: there.project, flags: { ...flags, ...added }, env: there.env });
    };
    return { ...there, receive };
  };
  return {
    ...world,
    invocation,
    pack,
    checkOut,
    /** Sends to a new machine, and loads there. */
    async send({ flags = {}, own = {}, env = {} } = {}) {
      const packed = await pack(flags);
      const there = checkOut(own, env);
      return { ...packed, there, settings: await there.receive(packed) };
    },
  };
}

/** What the rules say to a call on a file of the project. */
export function verdictOn({ rules, project }, tool, path, more = []) {
  const action = fileAction(tool, join(project, path), pathContextOf({ cwd: project, project }));
  return judgeActions([...rules, ...more].map(parseSet), [action]).verdict;
}

export const textsOf = ({ instructions, project }) =>
  instructions.atStart(project, () => true).files.map(({ text }) => text);
