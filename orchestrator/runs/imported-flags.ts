import type { Flags } from "../../protocol/plan.ts";
import { tasksToRun } from "../../state/batch.ts";
import type { RunState } from "../../state/state.ts";
import { UsageError } from "../../system/errors.ts";
import { formatList } from "../../system/text/list.ts";
import { parseDuration } from "../settings/duration.ts";
import { loadSettings } from "../settings/load.ts";
import { withFlags } from "./kept.ts";
import type { Resume } from "./start-request.ts";

/**
 * The flags with which a run goes on, in a resume or a fork. What an imported one names that runs code or brings
 * settings may also be a restriction, so it is neither used unasked nor left out.
 */
export async function flagsToGoOn(
  state: RunState,
  { flags: given, trustRun }: Pick<Resume, "flags" | "trustRun">,
  env: NodeJS.ProcessEnv,
): Promise<Flags> {
  const { id, plan, untrusted, started, agents } = state;
  if (!untrusted || trustRun) return withFlags({ ...started.flags, ...untrusted }, given);
  const checks = new Set(tasksToRun(plan, [...agents.values()]).map(({ job }) => job.verify));
  // A file can stand in for a program's settings, but hardly for the guards that a template has put there.
  const isReplaced = given.config && !untrusted.settings?.hooks && !untrusted.settings?.permissions;
  // As JSON, so that no part of a command can hide behind a line break.
  const waiting = [
    untrusted.verify && !given.verify && `--verify ${JSON.stringify(untrusted.verify)}`,
    untrusted.config && !given.config && `--config ${JSON.stringify(untrusted.config)}`,
    untrusted.settings && !given.settings && !isReplaced && `the settings ${JSON.stringify(untrusted.settings)}`,
    plan.kind === "workflow" && `the workflow ${JSON.stringify(plan.file)}`,
    ...Array.from(checks, (check) => check && check !== given.verify && `a task's verify, ${JSON.stringify(check)}`),
  ].filter((each): each is string => Boolean(each));
  if (waiting.length > 0) {
    const list = formatList(
      `Run ${id} was imported, and names code or settings that you have not given here`,
      waiting,
      waiting.length,
    );
    throw new UsageError(`${list}\nGive each flag again. Or, if you trust whoever made the run, add --trust-run.`);
  }
  return withFlags(await withoutLoosening(started, given, env), given);
}

/** A flag outranks the settings, but one that came in a file may only tighten them. */
async function withoutLoosening({ cwd, flags }: RunState["started"], given: Flags, env: NodeJS.ProcessEnv) {
  const { maxCost, maxTokens, timeout, ...rest } = flags;
  if ((maxCost ?? maxTokens ?? timeout) === undefined) return flags;
  const { config, settings } = given;
  const own = await loadSettings({ cwd, flags: { config, settings }, env });
  return {
    ...rest,
    maxCost: (maxCost ?? 0) <= (own.limits.cost ?? Infinity) ? maxCost : undefined,
    maxTokens: (maxTokens ?? 0) <= (own.limits.tokens ?? Infinity) ? maxTokens : undefined,
    timeout: timeout && parseDuration(timeout, "--timeout") <= (own.runTimeout ?? Infinity) ? timeout : undefined,
  };
}
