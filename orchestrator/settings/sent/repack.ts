import { readFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { UsageError } from "../../../system/errors.ts";
import { realPath } from "../../../system/real-path.ts";
import { isFile } from "../files.ts";
import { digest } from "../grants.ts";
import type { Invocation } from "../sources.ts";
import { settingsGivenIn } from "./given.ts";
import { type Packed, packSettings } from "./pack.ts";
import { MARKS, type SentSettings } from "./sent.ts";

/**
 * For a resume from where the run was sent: reads the settings afresh, with the run's `--config`. Machines still check
 * out the files of the start, so one that has changed since is sent like an ignored one. Undefined if the run has a
 * program's or a template's settings that are not given again: those may restrict it, so all stays as it was.
 */
export async function repackSettings(earlier: SentSettings, invocation: Invocation): Promise<Packed | undefined> {
  const { given, found, setUp: before } = earlier;
  const { cwd, flags } = invocation;
  const { hasConfig, hasSettings } = settingsGivenIn(invocation);
  if (given.hasSettings && !hasSettings) {
    if (!hasConfig) return undefined;
    throw new UsageError("The run was sent with a program's or a template's settings, so --config cannot be changed.");
  }
  const root = resolve(realPath(cwd), earlier.root);
  const travels = (path: string) => isFile(path) && found[relative(root, path)] === digest(readFileSync(path));
  const packed = await packSettings(
    { ...invocation, flags: { ...flags, config: hasConfig ? flags.config : (given.config ?? flags.config) } },
    { travels },
  );
  const { setUp } = packed.sent;
  const changed = Object.keys(found).filter((name) => !travels(join(root, name)));
  setUp.replaced = [...new Set([...setUp.replaced, ...changed.map((name) => join(MARKS.root, name))])];
  if (setUp.trusted && before.trusted) {
    const { grants, required = [] } = before.trusted;
    setUp.trusted.grants = [...new Set([...setUp.trusted.grants, ...grants])];
    setUp.trusted.required = setUp.trusted.required?.filter((grant) => required.includes(grant));
  }
  return { ...packed, sent: { ...packed.sent, found } };
}
