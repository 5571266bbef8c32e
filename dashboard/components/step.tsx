import { memo } from "react";
import { formatDuration, oneLine } from "../text.ts";
import { Badge } from "./badge.tsx";
import { Call } from "./call.tsx";
import { stepId, useHref } from "./links.tsx";
import { Markdown } from "./markdown.tsx";
import type { Step, StepBody } from "./sheet.ts";
import { Plain } from "./text.tsx";

interface Props {
  step: Step;
  /** Whether a call is unfolded. */
  isOpen?: boolean;
  /** Whether the page's address names it. */
  isTarget?: boolean;
  /** What it has streamed so far, while it runs. */
  live?: string;
}

/** One item of a conversation, for an `<ol className="steps">`. Its time is a link to it. */
export const StepView = memo(function StepView({ step, isOpen, isTarget, live }: Props) {
  const { seq, agent, atMs, time, isLeft, isTrouble } = step;
  const [id, at] = [stepId(agent, seq), formatDuration(atMs)];
  const classes = [isLeft && "left", isTrouble && "trouble", isTarget && "target"].filter(Boolean).join(" ");
  return (
    <li id={step.kind === "call" ? undefined : id} className={classes || undefined} data-seq={seq}>
      <a className="when" href={useHref({ agent, step: seq })} title={`Link to this step (${time})`}>
        {at}
      </a>
      <div>
        {isLeft && <p className="note">On a branch that was left</p>}
        {step.kind === "call" ? (
          <Call call={step} id={id} isOpen={isOpen} live={step.live && live} />
        ) : step.live ? (
          <div className="streaming">{live ? <Markdown text={live} /> : <span className="dim">Thinking…</span>}</div>
        ) : (
          <Body body={step} />
        )}
      </div>
    </li>
  );
});

function Body({ body }: { body: StepBody }) {
  switch (body.kind) {
    case "call":
      return <Call call={body} />;
    case "message":
      return (
        <>
          {body.history && (
            <details className="folded">
              <summary>The conversation that it was forked from</summary>
              {body.history.map((earlier, at) => (
                <Body key={at} body={earlier} />
              ))}
            </details>
          )}
          <div className="message">
            <p className="label">{body.label}</p>
            {body.isMarkdown ? <Markdown text={body.text} /> : <Plain text={body.text} />}
          </div>
        </>
      );
    case "reply":
      return (
        <>
          {body.parts.map(({ type, text }, at) =>
            type === "text" ? <Markdown key={at} text={text} /> : <Folded key={at} label="Reasoning" text={text} />,
          )}
          {body.isCutOff && <Notice label="The reply was cut off" />}
        </>
      );
    case "notice":
      return <Notice label={body.label} text={body.text} />;
    case "folded":
      return <Folded label={body.label} text={body.text} />;
    case "end":
      return (
        <>
          <Badge status={body.status} cause={body.cause} />
          {body.message && <Plain text={body.message} className="dim" />}
          {body.result && <Folded label="The result" text={body.result} />}
        </>
      );
  }
}

function Notice({ label, text }: { label: string; text?: string }) {
  return (
    <div className="notice">
      <b>{oneLine(label, 400)}</b>
      {text && <Plain text={text} className="dim" />}
    </div>
  );
}

function Folded({ label, text }: { label: string; text: string }) {
  return (
    <details className="folded">
      <summary>{label}</summary>
      <Markdown text={text} />
    </details>
  );
}
