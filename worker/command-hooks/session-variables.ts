import { quoteWord } from "../../system/text/shell-word.ts";

const LIST = `for name in $(compgen -e); do printf '%s=%s\\0' "$name" "\${!name}"; done`;
const SHELLS_OWN = /^(_|SHLVL|PWD|OLDPWD)=/;

/**
 * A SessionStart hook with its `CLAUDE_ENV_FILE`. That is read where the hook ran, which may be a sandbox, and the
 * variables from before and after it follow the hook's output.
 */
export const withVariablesFile = (command: string) => `export CLAUDE_ENV_FILE=$(mktemp)
bash -c ${quoteWord(command)}
status=$?
if [ -s "$CLAUDE_ENV_FILE" ]; then (printf '\\0'; ${LIST}; printf '\\0'; set -a; . "$CLAUDE_ENV_FILE" >&2; set +a; ${LIST}); fi
rm -f "$CLAUDE_ENV_FILE"
exit $status`;

/** Parts such a command's output into what the hook printed and what it exported. */
export function splitVariables(output: string): { printed: string; variables: Record<string, string> } {
  const [printed = "", ...entries] = output.split("\0");
  const middle = entries.indexOf("");
  const before = new Set(entries.slice(0, middle));
  const changed = entries.slice(middle).filter((entry) => entry && !before.has(entry) && !SHELLS_OWN.test(entry));
  return {
    printed,
    variables: Object.fromEntries(middle === -1 ? [] : changed.map((entry) => entry.split(/=(.*)/s, 2))),
  };
}
