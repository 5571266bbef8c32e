import type { Supervision } from "../../../../protocol/supervision.ts";
import type { Calls } from "../external/calls.ts";
import type { Dialog } from "./records.ts";

type Answer = { confirmed: boolean } | { value: string } | { cancelled: true };

/** Puts a dialog of one of Pi's extensions to the person. Resolves to undefined for one that only shows something. */
export async function answerDialog(
  dialog: Dialog,
  calls: Calls,
  supervision: Supervision,
): Promise<Answer | undefined> {
  const { method, title, message, prefill, timeout } = dialog;
  const text = [title, message, prefill].filter(Boolean).join("\n");
  if (method === "confirm") return { confirmed: (await calls.approve(text, { timeoutMs: timeout })) === true };
  if (method === "select") return answerOf(await choose(text, dialog, calls));
  if (method === "input" || method === "editor") return answerOf(await calls.ask(text, timeout));
  if (method === "notify" && (dialog.notifyType ?? "info") !== "info") await supervision.warn({ message: text });
  return undefined;
}

const answerOf = (value: string | undefined): Answer => (value === undefined ? { cancelled: true } : { value });

async function choose(text: string, { options = [], timeout }: Dialog, calls: Calls): Promise<string | undefined> {
  const menu = options.map((option, index) => `${index + 1}. ${option}`).join("\n");
  for (let remark = ""; ; remark = "Answer with one of these, or its number. ") {
    const answer = (await calls.ask(`${remark}${text}\n${menu}`, timeout))?.trim().toLowerCase();
    if (answer === undefined) return undefined;
    const choice = options.find((option) => option.toLowerCase() === answer) ?? options[Number(answer) - 1];
    if (choice !== undefined) return choice;
  }
}
