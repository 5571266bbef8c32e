import { isCheck } from "../../../protocol/command-hooks.ts";
import { secretsIn } from "../../../protocol/secrets.ts";
import { isWithin } from "../../../system/paths.ts";
import { hasProgram } from "../../../system/programs.ts";
import { describeHook, readHooks, type WrittenHook } from "../hooks/read-hooks.ts";
import { filesNamedIn, programsIn } from "../named-scripts.ts";
import { secretsOf } from "../secrets.ts";
import type { Sender } from "./sender.ts";
import { MARKS } from "./sent.ts";

const SYSTEM_PROGRAM = /^\/(usr\/)?s?bin\//;
const FROM_HOME = /(^|[\s=:"'(<>])~(\/|\s|$)/;
/** Those that a machine sets to what they should be there. */
const SET_THERE = /^(PATH|PWD|USER|SHELL|TMPDIR|LANG|CLAUDE_PROJECT_DIR|CLAUDE_ENV_FILE)$/;

/** Why a shell command that starts in `folder` would not do on a machine what it does here. */
export function whyLocal(command: string, folder: string, sender: Sender): string | undefined {
  const { where, settings, root, home } = sender;
  const layer = { source: "", folder, inProject: false, values: { notify: { command } } };
  const written = secretsOf({ cwd: folder, env: {}, keyVariables: [], layers: [layer] });
  if (secretsIn(command, { ...written, ...settings.secrets }).length > 0) return "has a secret in it";
  if (FROM_HOME.test(command) || movedCommand(command, sender).includes(`${home}/`)) return "names your home folder";
  const variable = Array.from(command.matchAll(/\$\{?(\w+)/g), ([, name = ""]) => name).find(
    (name) =>
      /^CLAUDE_(PLUGIN|SKILL)_/.test(name) ||
      (!SET_THERE.test(name) && (name in where.env || name in (settings.commandEnv ?? {}))),
  );
  if (variable) return `needs this machine's $${variable}`;
  const left = filesNamedIn(command, folder).find((path) =>
    isWithin(root, path) ? !sender.travels(path) : !SYSTEM_PROGRAM.test(path),
  );
  return left && `needs ${sender.name(left)}, which stays behind`;
}

export function movedCommand(command: string, { root }: Sender, mark = MARKS.rootInCommand): string {
  const escaped = root.replace(/[^\w/]/g, "\\$&");
  return command.replace(new RegExp(`(?<![\\w./-])${escaped}(?![\\w.-])`, "g"), mark);
}

interface HookSource {
  source: string;
  folder: string;
  /** The events whose hooks the person can do without. */
  skipped: string[];
}

/** The hooks that can run on a machine, and a sentence on each guard that cannot. */
export function packHooks(written: Record<string, unknown>, { source, folder, skipped }: HookSource, sender: Sender) {
  const hooks: Record<string, object[]> = {};
  const guards: string[] = [];
  for (const hook of readHooks(written, () => {})) {
    if (hook.obstacle !== undefined) continue; // Loading has refused it, or named it.
    const { event, matcher, command, conditions, timeoutMs, isAsync } = hook;
    const why = whyLocal(command, folder, sender);
    if (!why) {
      notePrograms({ ...hook, source }, sender);
      const entry = { command: movedCommand(command, sender), if: conditions?.join("|"), async: isAsync };
      hooks[event] = [...(hooks[event] ?? []), { matcher, hooks: [{ ...entry, timeout: timeoutMs / 1000 }] }];
    } else if (isCheck(hook) && !skipped.includes(event))
      guards.push(
        `The ${describeHook(hook)} in ${sender.name(source)} ${why}. Put its script in the project, and name that from $CLAUDE_PROJECT_DIR. Or, to go without it, put \`skipHooks: [${event}]\` in your own settings.`,
      );
    else sender.leave(source, `the ${describeHook(hook)}, which ${why}`);
  }
  return { hooks: Object.keys(hooks).length > 0 ? hooks : undefined, guards };
}

type Hook = Pick<WrittenHook, "event" | "matcher" | "isAsync">;

/** A guard such as `jq … | grep … && exit 2` lets everything through where `jq` is missing. */
export function notePrograms(hook: Hook & { command: string; source: string }, sender: Sender): void {
  if (!isCheck(hook) || hook.event.endsWith("Stop")) return;
  for (const program of programsIn(hook.command).filter((name) => hasProgram(name, sender.where.env.PATH)))
    sender.programs[program] = `The ${describeHook(hook)} in ${sender.name(hook.source)}`;
}
