import { type KeyboardEvent, useSyncExternalStore } from "react";

// Texts that are being typed. The tab keeps them across a reload, and a visit to another screen.

const drafts = new Map<string, string>(Object.entries(sessionStorage));
const changes = new EventTarget();

export const draftOf = (key: string) => drafts.get(key) ?? "";

export const draftKeys = () => [...drafts.keys()];

export function setDraft(key: string, text: string): void {
  if (text) drafts.set(key, text);
  else drafts.delete(key);
  changes.dispatchEvent(new Event("change"));
  try {
    if (text) sessionStorage.setItem(key, text);
    else sessionStorage.removeItem(key);
  } catch {
    // Past the browser's quota, the text lasts only until a reload.
  }
}

function subscribe(changed: () => void) {
  changes.addEventListener("change", changed);
  return () => changes.removeEventListener("change", changed);
}

export const useDrafts = <Value>(read: () => Value) => useSyncExternalStore(subscribe, read);

export function submitOnCtrlEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.currentTarget.form?.requestSubmit();
}
