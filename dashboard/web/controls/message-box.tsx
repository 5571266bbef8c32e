import { type ReactNode, type SubmitEvent, useState } from "react";
import { sanitize } from "../../text.ts";
import type { Action } from "../action.ts";
import { draftOf, setDraft, submitOnCtrlEnter, useDrafts } from "../draft.ts";
import { send } from "./control.ts";
import { useControls } from "./controls.tsx";

interface Props {
  run: string;
  draftKey: string;
  label: string;
  /** The first is the one that Ctrl+Enter sends. */
  buttons: { label: string; action(text: string): Action }[];
  /** Why nothing can be sent any more. The box then shows only while it has a text. */
  closed?: ReactNode;
}

/** A text for an agent. It stays in its field until the run has taken it. */
export function MessageBox({ run, draftKey, label, buttons, closed }: Props) {
  const { tell } = useControls();
  const text = useDrafts(() => draftOf(draftKey));
  const setText = (next: string) => setDraft(draftKey, next);
  const [isSending, setSending] = useState(false);
  const [refusal, setRefusal] = useState<string>();
  if (closed && !text) return null;

  async function submit(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    const chosen = buttons.find((button) => button.label === event.submitter?.textContent) ?? buttons[0];
    if (!chosen || isSending || closed) return;
    setSending(true);
    const result = await send(run, chosen.action(text));
    setSending(false);
    setRefusal(result.isDone ? undefined : result.message);
    if (!result.isDone) return;
    setText("");
    tell(result);
  }

  return (
    <form className="message-box" onSubmit={submit}>
      <div role="alert">
        {(closed || refusal) && !isSending && <p className="refused">{closed ?? sanitize(refusal ?? "")}</p>}
      </div>
      <textarea
        aria-label={label}
        placeholder={`${label} (Ctrl+Enter sends)`}
        rows={2}
        required
        readOnly={isSending}
        value={text}
        onChange={({ target }) => setText(target.value)}
        onKeyDown={submitOnCtrlEnter}
      />
      <div className="buttons">
        {closed ? (
          <button type="button" onClick={() => setText("")}>
            Discard
          </button>
        ) : (
          buttons.map((button, index) => (
            <button
              key={button.label}
              type="submit"
              className={index ? undefined : "primary"}
              aria-disabled={isSending}
            >
              {button.label}
            </button>
          ))
        )}
      </div>
    </form>
  );
}
