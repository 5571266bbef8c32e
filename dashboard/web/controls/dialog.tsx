import { type SubmitEvent, useEffect, useRef, useState } from "react";
import { sanitize } from "../../text.ts";
import { draftOf, setDraft, submitOnCtrlEnter } from "../draft.ts";
import { type Control, type Field, filledIn, type Result, send } from "./control.ts";

interface Props {
  run: string;
  control: Control;
  tell(result: Result): void;
  onClose(): void;
}

/** Asks before a control takes effect. After a refusal it stays open. A text is kept until it has been sent. */
export function ControlDialog({ run, control, tell, onClose }: Props) {
  const { title, about, fields = [], isDestructive, showsResult } = control.dialog ?? {};
  const element = useRef<HTMLDialogElement>(null);
  const [result, setResult] = useState<Result | "waiting">();
  useEffect(() => element.current?.showModal(), []);

  const draftKeyOf = ({ name }: Field) => `${run} dialog ${title} ${name}`;

  async function submit(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    if (result === "waiting") return;
    const dialog = element.current;
    setResult("waiting");
    const answer = await send(run, control.action(filledIn(new FormData(event.currentTarget))));
    if (answer.isDone) for (const field of fields) setDraft(draftKeyOf(field), "");
    if (dialog?.isConnected && dialog.open && (showsResult || !answer.isDone)) return setResult(answer);
    dialog?.close();
    tell(answer);
  }

  const shown = result === "waiting" ? undefined : result;
  return (
    <dialog ref={element} aria-labelledby="dialog-title" onClose={onClose}>
      <form onSubmit={submit}>
        <h2 id="dialog-title">{shown?.isDone ? "Done" : title}</h2>
        <p className="note">
          Run <code>{run}</code>
        </p>
        {!shown?.isDone && <p>{about}</p>}
        {!shown?.isDone && fields.map((field) => <Input key={field.name} field={field} draftKey={draftKeyOf(field)} />)}
        <div role="alert">
          {shown && <pre className={shown.isDone ? "result" : "result refused"}>{sanitize(shown.message)}</pre>}
        </div>
        {/* Cancel comes first, so that it has the focus in a dialog that only asks. */}
        <div className="buttons">
          <button type="button" onClick={() => element.current?.close()}>
            {shown?.isDone || result === "waiting" ? "Close" : "Cancel"}
          </button>
          {!shown?.isDone && (
            <button
              type="submit"
              className={isDestructive ? "primary danger" : "primary"}
              aria-disabled={result === "waiting"}
            >
              {result === "waiting" ? "Working…" : control.label}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}

function Input({ field: { name, label, kind, isRequired }, draftKey }: { field: Field; draftKey: string }) {
  if (kind === "flag") {
    return (
      <label className="check">
        <input type="checkbox" name={name} />
        {label}
      </label>
    );
  }
  const numeric = kind === "count" ? { min: 1, step: 1 } : kind === "dollars" ? { min: 0.01, step: "any" } : undefined;
  return (
    <div className="field">
      <label htmlFor={name}>
        {label} {!isRequired && <span className="dim">(optional)</span>}
      </label>
      {kind === "text" ? (
        <textarea
          id={name}
          name={name}
          rows={3}
          required={isRequired}
          defaultValue={draftOf(draftKey)}
          onChange={({ target }) => setDraft(draftKey, target.value)}
          onKeyDown={submitOnCtrlEnter}
        />
      ) : (
        <input
          id={name}
          name={name}
          type={numeric ? "number" : "text"}
          {...numeric}
          required={isRequired}
          autoComplete="off"
        />
      )}
    </div>
  );
}
