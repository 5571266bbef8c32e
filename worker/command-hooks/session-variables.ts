import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Assignment } from "../../protocol/assignment.ts";
import { quoteWord } from "../../system/text/shell-word.ts";

// What a SessionStart hook exports in `CLAUDE_ENV_FILE` holds for the commands of its agent, and of all below that.

const LIST = `for name in $(compgen -e); do printf '%s=%s\\0' "$name" "\${!name}"; done`;
const SHELLS_OWN = /^(_|SHLVL|PWD|OLDPWD)=/;

/** It lies with the run, and not among the long outputs, which travel with an export. */
const pathOf = ({ runFolder, agent }: Assignment) => join(runFolder, `variables-${agent.split(".")[0]}.json`);

export function loadVariables(assignment: Assignment): void {
  const path = pathOf(assignment);
  if (existsSync(path)) Object.assign(assignment.variables, JSON.parse(readFileSync(path, "utf8")));
}

/** The file is read where the hook ran, which may be a sandbox. The variables before and after it follow the output. */
export const withVariablesFile = (command: string) => `export CLAUDE_ENV_FILE=$(mktemp)
bash -c ${quoteWord(command)}
status=$?
if [ -s "$CLAUDE_ENV_FILE" ]; then (printf '\\0'; ${LIST}; printf '\\0'; . "$CLAUDE_ENV_FILE" >&2; ${LIST}); fi
rm -f "$CLAUDE_ENV_FILE"
exit $status`;

/** Keeps the variables at the end of such a command's output, and returns what the hook itself printed. */
export function takeVariables(output: string, assignment: Assignment): string {
  const [printed = "", ...entries] = output.split("\0");
  const middle = entries.indexOf("");
  const before = new Set(entries.slice(0, middle));
  const changed = entries.slice(middle).filter((entry) => entry && !before.has(entry) && !SHELLS_OWN.test(entry));
  if (middle === -1 || changed.length === 0) return printed;
  const path = pathOf(assignment);
  const kept = existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {};
  const added = Object.fromEntries(changed.map((entry) => entry.split(/=(.*)/s, 2)));
  writeFileSync(`${path}.new`, JSON.stringify({ ...kept, ...added }), { mode: 0o600 });
  renameSync(`${path}.new`, path);
  loadVariables(assignment);
  return printed;
}
