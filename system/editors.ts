const EDITOR_VARIABLE = /EDITOR$|^VISUAL$/i;

/** Git runs its editors through a shell, so these can say what has happened. */
const notice = (variable: string) => `echo "No editor opens here (a command can set ${variable}). Left as it is:" >&2`;

/** Nobody sits at an agent's commands, so every editor leaves its file as it is and exits. */
export function withoutEditors(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const names = ["EDITOR", "VISUAL", ...Object.keys(env).filter((name) => EDITOR_VARIABLE.test(name))];
  return {
    ...env,
    ...Object.fromEntries(names.map((name) => [name, "true"])),
    GIT_EDITOR: notice("GIT_EDITOR"),
    GIT_SEQUENCE_EDITOR: notice("GIT_SEQUENCE_EDITOR"),
  };
}
