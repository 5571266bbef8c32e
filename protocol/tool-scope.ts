import { standsFor } from "./rules/tool-name.ts";

/** Each name is one that `standsFor` takes. */
export interface ToolScope {
  /** The agent's own list. Without one it has the default tools. */
  only?: string[];
  except: string[];
  /** The bound that `--tools` and `--read-only` put on the whole tree. */
  within?: string[];
  /** It then has no tool of an extension's, not even one that would replace `todo`. */
  isReadOnly?: boolean;
}

/** Whether an agent may have the tool that goes by these names. */
export function isInScope(names: string[], { only, except, within }: ToolScope): boolean {
  const isIn = (list: string[]) => list.some((written) => names.some((name) => standsFor(written, name)));
  return !isIn(except) && [only, within].every((list) => !list || isIn(list));
}
