import { type CSSProperties, memo } from "react";
import { depthOf } from "../../state/tree.ts";
import { formatCost, formatCount, formatDuration } from "../text.ts";
import { Badge } from "./badge.tsx";
import { Lane, Legend } from "./lane.tsx";
import { AgentLink } from "./links.tsx";
import { LeftOut } from "./long-table.tsx";
import type { AgentRow, RunSheet } from "./sheet.ts";

const MAX_INDENTS = 6;

/** The tree, with each agent's timeline beside it. */
export function AgentTree({ sheet }: { sheet: RunSheet }) {
  const { runningMs, run } = sheet.summary;
  const resumes = [...new Set(sheet.resumesAtMs.map((ms) => Math.round((200 * ms) / (runningMs || 1)) / 200))];
  return (
    <>
      <div className="card">
        <table className="list tree">
          <thead>
            <tr>
              <th>Agent</th>
              <th>Status</th>
              <th>
                <div className="axis">
                  <span>Timeline</span>
                  <span>{formatDuration(runningMs)}</span>
                </div>
              </th>
              <th className="number">Tokens</th>
              <th className="number">Cost</th>
            </tr>
          </thead>
          <tbody>
            {sheet.agents.items.map((row) => (
              <Row key={row.agent} row={row} resumes={resumes} />
            ))}
          </tbody>
        </table>
      </div>
      <Legend hasResumes={resumes.length > 0} />
      <LeftOut count={sheet.agents.leftOut} what="more agents" command={`brood status ${run}`} />
    </>
  );
}

const Row = memo(
  function Row({ row, resumes }: { row: AgentRow; resumes: number[] }) {
    const depth = Math.min(depthOf(row.agent), MAX_INDENTS);
    const doing = [row.progress, row.doing, row.isPausing && "then pauses"].filter(Boolean).join(" · ");
    return (
      <tr data-agent={row.agent}>
        <td className="who" style={{ "--depth": depth } as CSSProperties}>
          <div className="line" title={row.task}>
            <AgentLink to={row} /> <span className="dim">{row.task}</span>
          </div>
          {doing && <div className={`line doing is-${row.quiet ? "quiet" : row.state}`}>{doing}</div>}
        </td>
        <td className="status">
          <Badge status={row.quiet ? "quiet" : row.state} cause={row.failure?.cause} />
        </td>
        <td className="time">
          <Lane lane={row.lane} resumes={resumes} />
        </td>
        <td className="number tokens">{formatCount(row.usage)}</td>
        <td className="number cost">{formatCost(row.usage.cost)}</td>
      </tr>
    );
  },
  // Every sheet is new JSON, and to compare a row costs less than to draw it.
  (before, after) => JSON.stringify(before) === JSON.stringify(after),
);
