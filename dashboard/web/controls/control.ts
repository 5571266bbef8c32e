import type { Action } from "../action.ts";
import { ask, Refusal } from "../server.ts";

const UNANSWERED = "The server did not answer, so this may or may not have been done. Look before you try again.";

export interface Field {
  name: string;
  label: string;
  kind: "line" | "text" | "flag" | "count" | "dollars";
  isRequired?: boolean;
}

/** What was filled in. A field that was left empty has no value. */
export interface Filled {
  text(name: string): string | undefined;
  number(name: string): number | undefined;
  flag(name: string): true | undefined;
}

/** Something that a person can do to a run. It is bound to its agent as it opens, so nothing later can redirect it. */
export interface Control {
  label: string;
  action(filled: Filled): Action;
  /** Without one, it is done at once. */
  dialog?: { title: string; about: string; fields?: Field[]; isDestructive?: boolean; showsResult?: boolean };
}

export interface Result {
  isDone: boolean;
  message: string;
}

export function filledIn(data: FormData): Filled {
  const text = (name: string) => String(data.get(name) ?? "").trim() || undefined;
  return {
    text,
    number: (name) => (text(name) === undefined ? undefined : Number(text(name))),
    flag: (name) => data.has(name) || undefined,
  };
}

export async function send(run: string, action: Action): Promise<Result> {
  try {
    const response = await ask(`/runs/${run}`, { method: "POST", body: JSON.stringify(action) });
    return { isDone: true, message: await response.text() };
  } catch (error) {
    return { isDone: false, message: error instanceof Refusal ? error.message : UNANSWERED };
  }
}
