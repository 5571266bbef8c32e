import type { ReactNode } from "react";
import { isEdit } from "../edits.ts";
import { describeCall, formatDuration, oneLine } from "../text.ts";
import { AgentLink } from "./links.tsx";
import { EditPatch } from "./patch.tsx";
import type { CallStep, OtherEnd } from "./sheet.ts";
import { Verbatim } from "./text.tsx";

const LIVE_LINES = 20;

interface Props {
  call: CallStep;
  /** It goes on what is folded, which a browser unfolds to reach it. */
  id?: string;
  isOpen?: boolean;
  live?: string;
}

/** One line that unfolds into the call's arguments and its result. */
export function Call({ call, id, isOpen, live }: Props) {
  const { tool, args, ranWith, status, ms, result, otherEnd, images = [], child } = call;
  const name = oneLine(tool);
  const pictures = images.filter(({ mimeType }) => /^image\/(png|jpeg|gif|webp)$/.test(mimeType));
  const remark = call.remark ?? (status === "ok" ? "" : status);
  return (
    <div className="call">
      <details open={isOpen}>
        <summary>
          <code className="line">
            <b>{name}</b>
            {describeCall(tool, args).slice(name.length)}
          </code>
          {remark && <b className={`is-${status}`}>{oneLine(remark, 60)}</b>}
          {ms !== undefined && <span className="dim">{formatDuration(ms)}</span>}
        </summary>
        <div id={id} className="call-body">
          <dl>
            {Object.entries(args).map(([key, value]) => (
              <Field key={key} name={oneLine(key)}>
                <Argument name={key} value={value} />
              </Field>
            ))}
            {ranWith && (
              <Field name="as a hook changed them">
                <Argument name="" value={ranWith} />
              </Field>
            )}
            {otherEnd?.side === "start" && <Missing end={otherEnd} />}
            {result !== undefined && (
              <Field name="result">
                <Verbatim
                  text={result}
                  className={otherEnd?.side === "start" || status !== "ok" ? "from-end" : undefined}
                />
                {pictures.map(({ mimeType, data }, at) => (
                  <img key={at} alt={`Returned by ${name}`} src={`data:${mimeType};base64,${data}`} />
                ))}
              </Field>
            )}
            {otherEnd?.side === "end" && <Missing end={otherEnd} />}
          </dl>
        </div>
      </details>
      {live && <Verbatim text={live.trimEnd().split("\n").slice(-LIVE_LINES).join("\n")} className="live from-end" />}
      {child && (
        <p className="child">
          <span aria-hidden="true">↳</span> <AgentLink to={child} />
        </p>
      )}
    </div>
  );
}

function Field({ name, children }: { name: string; children: ReactNode }) {
  return (
    <>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </>
  );
}

function Argument({ name, value }: { name: string; value: unknown }) {
  if (name === "edits" && Array.isArray(value) && value.length > 0 && value.every(isEdit))
    return value.map((edit, at) => <EditPatch key={at} edit={edit} />);
  return <Verbatim text={typeof value === "string" ? value : JSON.stringify(value, null, 2)} />;
}

function Missing({ end: { side, text } }: { end: OtherEnd }) {
  return (
    <Field name={`${side} of the output`}>
      {text !== undefined && <Verbatim text={text} className={side === "end" ? "from-end" : undefined} />}
      <p className="note">
        {text === undefined ? "The file that had it is gone." : "This part was cut from the result that the model got."}
      </p>
    </Field>
  );
}
