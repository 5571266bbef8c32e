import type { Phase } from "../../state/timeline.ts";
import { formatDuration } from "../text.ts";
import type { LaneSheet } from "./sheet.ts";

const PHASES: Phase[] = ["model", "tool", "waiting", "backoff"];

/** `resumes` are shares of the run's time. One path for each kind keeps hundreds of lanes light. */
export function Lane({ lane: { cells, marks, spentMs }, resumes }: { lane: LaneSheet; resumes: number[] }) {
  const stretches = [...cells.matchAll(/(\S)\1*/g)];
  const spent = PHASES.filter((phase) => spentMs[phase] > 0)
    .map((phase) => `${phase} ${formatDuration(spentMs[phase])}`)
    .join(", ");
  return (
    <svg className="lane" role="img" viewBox={`0 0 ${cells.length} 20`} preserveAspectRatio="none">
      <title>{spent || "No time yet"}</title>
      {PHASES.map((phase) => {
        const own = stretches.filter(([, letter]) => letter === phase[0]);
        const path = own.map(({ index, 0: { length } }) => `M${index} 13h${length}`).join("");
        return path && <path key={phase} className={`phase-${phase}`} d={path} />;
      })}
      {resumes.length > 0 && (
        <path className="resume" d={resumes.map((share) => `M${Math.round(share * cells.length)} 0v20`).join("")} />
      )}
      {marks.length > 0 && <path className="mark" d={marks.map((cell) => `M${cell + 0.5} 3v.01`).join("")} />}
    </svg>
  );
}

export function Legend({ hasResumes }: { hasResumes: boolean }) {
  return (
    <p className="note legend">
      {PHASES.map((phase) => (
        <span key={phase}>
          <i className={`phase-${phase}`} />
          {phase}
        </span>
      ))}
      <span>
        <i className="mark" />
        recovery
      </span>
      {hasResumes && (
        <span>
          <i className="resume" />
          resume (time spent suspended is left out)
        </span>
      )}
    </p>
  );
}
