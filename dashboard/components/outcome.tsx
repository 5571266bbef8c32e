import type { ReactNode } from "react";
import { countBreaks, formatHitRate } from "../cache.ts";
import { describeResume } from "../keep-alive.ts";
import {
  describePause,
  describeStatus,
  formatCost,
  formatCount,
  formatDuration,
  formatTime,
  oneLine,
  plural,
  sanitize,
} from "../text.ts";
import { Badge } from "./badge.tsx";
import { AgentLink } from "./links.tsx";
import { LeftOut } from "./long-table.tsx";
import { Markdown } from "./markdown.tsx";
import type { PersonsRequest, RunSheet } from "./sheet.ts";
import { countOf } from "./sheet.ts";
import { Plain } from "./text.tsx";

const LONG_REQUEST_CHARACTERS = 1200;
const LONG_ANSWER_CHARACTERS = 8000;

export function Heading({ sheet: { summary } }: { sheet: RunSheet }) {
  return (
    <div className="run-heading">
      <Badge status={describeStatus(summary)} cause={summary.end?.cause} />
      <h1>{oneLine(summary.title)}</h1>
      <p className="dim">
        Run {summary.name && <b>{oneLine(summary.name)} </b>}
        <code>{summary.run}</code> · {formatTime(summary.startedAt)} · <code>{oneLine(summary.cwd, 1000)}</code>
        {summary.pool && ` · in the pool${summary.pool.machine ? `, on ${oneLine(summary.pool.machine)}` : ""}`}
      </p>
    </div>
  );
}

/** `files` is how many were changed, where that is known. */
export function Figures({ sheet, files }: { sheet: RunSheet; files?: number }) {
  const { usage, resumes, runningMs, cache } = sheet.summary;
  const { unsuccessfulAgents: unsuccessful } = sheet;
  const figures: [label: string, value?: string | number, remark?: string | false][] = [
    ["Running time", formatDuration(runningMs), resumes > 0 && plural(resumes, "resume")],
    ["Agents", sheet.agentCount, unsuccessful > 0 && `${unsuccessful} did not succeed`],
    ["Tokens", formatCount(usage)],
    ["Cost", formatCost(usage.cost), usage.cost === null && "not known"],
    ["Cache hits", cache && formatHitRate(cache), cache && countBreaks(cache)],
    ["Recoveries", countOf(sheet.recoveries)],
    ["Files changed", files],
  ];
  return (
    <dl className="figures card">
      {figures.map(
        ([label, value, remark]) =>
          value !== undefined && (
            <div key={label}>
              <dt>{label}</dt>
              <dd>
                {value}
                {remark && <small>{remark}</small>}
              </dd>
            </div>
          ),
      )}
    </dl>
  );
}

/** What was asked, and what came of it. */
export function Outcome({ sheet }: { sheet: RunSheet }) {
  const { summary, requests, warnings, lastCheck } = sheet;
  const { run, end, status, pause, title } = summary;
  const [first] = requests.items;
  const isOnlyTitle = requests.items.length === 1 && first?.kind === "task" && first.text.trim() === title;
  return (
    <>
      {end?.message && (
        <div className="card block problem">
          <p className="label">Why it stopped</p>
          <Plain text={end.message} />
          {status === "suspended" && (
            <p className="note">
              {describeResume(summary) ?? (
                <>
                  <code>{`brood resume ${run}`}</code> continues it.
                </>
              )}
            </p>
          )}
        </div>
      )}
      {pause && <p className="note">{describePause(run, pause)}</p>}
      {first && !isOnlyTitle && (
        <ol className="card requests">
          {requests.items.map((request) => (
            <Request key={request.seq} request={request} isFirst={request === first && request.kind === "task"} />
          ))}
        </ol>
      )}
      <LeftOut count={requests.leftOut} what="earlier requests" command={`brood report ${run} -o FILE`} />
      {end?.result && (
        <div className="card block">
          <p className="label">{requests.items.length > 1 ? "Latest answer" : "Answer"}</p>
          <Bounded isLong={end.result.length > LONG_ANSWER_CHARACTERS}>
            <Markdown text={end.result} />
          </Bounded>
        </div>
      )}
      {lastCheck && (
        <div className="card block">
          <p className="label">
            {lastCheck.isVerify ? "Last check" : "Last command"}, by <AgentLink to={lastCheck.where} />
          </p>
          <code className="plain">{sanitize(lastCheck.command)}</code>{" "}
          <b className={lastCheck.hasPassed ? "is-succeeded" : "is-failed"}>{lastCheck.ending}</b>
        </div>
      )}
      {warnings.items.length > 0 && (
        <div className="card block">
          <p className="label">Warnings</p>
          {warnings.items.map((warning) => (
            <Plain key={warning} text={warning} />
          ))}
          <LeftOut count={warnings.leftOut} what="earlier ones" command={`brood report ${run} -o FILE`} />
        </div>
      )}
    </>
  );
}

const LATER = { task: "Started over", message: "Later request", answer: "Answer to a question" };

function Request({ request, isFirst }: { request: PersonsRequest; isFirst: boolean }) {
  const { kind, atMs, to, others, isLeft, text } = request;
  const label = isFirst ? "Task" : `${LATER[kind]} at ${formatDuration(atMs)}`;
  const remarks = [
    others > 0 && ` and ${others} more`,
    to && to.step === undefined && " (not delivered)",
    isLeft && " (rewound)",
  ];
  return (
    <li className="block">
      <p className="label">
        {label}
        {to && (
          <>
            , for <AgentLink to={to} />
          </>
        )}
        {remarks.filter(Boolean).join("")}
      </p>
      <Bounded isLong={text.length > LONG_REQUEST_CHARACTERS}>
        <Plain text={text} />
      </Bounded>
    </li>
  );
}

/** A long text scrolls in a box, so that it does not push the rest of the summary away. */
function Bounded({ isLong, children }: { isLong: boolean; children: ReactNode }) {
  if (!isLong) return children;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard scrolls only what has the focus
    <div className="bounded" tabIndex={0}>
      {children}
    </div>
  );
}
