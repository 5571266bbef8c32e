import { createContext, type ReactNode, use, useEffect, useMemo, useState } from "react";
import { sanitize } from "../../text.ts";
import { type Control, filledIn, type Result, send } from "./control.ts";
import { ControlDialog } from "./dialog.tsx";

/** A refusal stays until it is dismissed. */
const DONE_MS = 8000;

interface Host {
  start(run: string, control: Control): void;
  tell(result: Result): void;
}

const HostContext = createContext<Host>({ start() {}, tell() {} });
export const useControls = () => use(HostContext);

/** Has the one dialog and the last result. They outlast the button that began them, which may go at any event. */
export function Controls({ shownRun, children }: { shownRun?: string; children: ReactNode }) {
  const [open, setOpen] = useState<{ run: string; control: Control }>();
  const [result, tell] = useState<Result>();
  // As after Back: it would otherwise stand over another run than the one that it acts on.
  if (open && open.run !== shownRun) setOpen(undefined);
  const host = useMemo<Host>(
    () => ({
      tell,
      start(run, control) {
        tell(control.dialog ? undefined : { isDone: true, message: "Sending…" });
        if (control.dialog) setOpen({ run, control });
        else void send(run, control.action(filledIn(new FormData()))).then(tell);
      },
    }),
    [],
  );
  useEffect(() => {
    const timer = result?.isDone ? setTimeout(() => tell(undefined), DONE_MS) : undefined;
    return () => clearTimeout(timer);
  }, [result]);

  return (
    <HostContext value={host}>
      {children}
      {open && <ControlDialog {...open} tell={tell} onClose={() => setOpen(undefined)} />}
      <div role="status" className="toasts">
        {result && (
          <div className={result.isDone ? "toast" : "toast refused"}>
            <p>{sanitize(result.message)}</p>
            <button type="button" onClick={() => tell(undefined)}>
              Dismiss
            </button>
          </div>
        )}
      </div>
    </HostContext>
  );
}

export function Buttons({ run, controls, label }: { run: string; controls: Control[]; label: string }) {
  const { start } = useControls();
  if (controls.length === 0) return null;
  return (
    <fieldset className="buttons" aria-label={label}>
      {controls.map((control) => (
        <button
          key={control.label}
          type="button"
          className={control.dialog?.isDestructive ? "danger" : undefined}
          aria-haspopup={control.dialog && "dialog"}
          // The second click of a double one would land on Unpause.
          onClick={({ detail }) => detail < 2 && start(run, control)}
        >
          {control.label}
        </button>
      ))}
    </fieldset>
  );
}
