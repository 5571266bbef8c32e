import { type KeyboardEvent, useState } from "react";

/** A text that is being typed. The tab keeps it across a reload, and a visit to another screen. */
export function useDraft(key: string): [string, (text: string) => void] {
  const [text, setText] = useState(() => sessionStorage.getItem(key) ?? "");
  const change = (next: string) => {
    setText(next);
    try {
      if (next) sessionStorage.setItem(key, next);
      else sessionStorage.removeItem(key);
    } catch {
      // Past the browser's quota the text is still in its field.
    }
  };
  return [text, change];
}

export const hasDraft = (key: string) => sessionStorage.getItem(key) !== null;

export function submitOnCtrlEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.form?.requestSubmit();
}
