import type { ReactNode } from "react";
import { formatNumber } from "../text.ts";

/** So few more are shown rather than folded. */
const SPARE_ROWS = 3;

interface Props {
  className: string;
  head: ReactNode;
  rows: ReactNode[];
  shown: number;
}

/** A table's first rows, with the others folded below it. */
export function LongTable({ className, head, rows, shown }: Props) {
  const table = (some: ReactNode[]) => (
    <div className="card">
      <table className={`list ${className}`}>
        <thead>
          <tr>{head}</tr>
        </thead>
        <tbody>{some}</tbody>
      </table>
    </div>
  );
  if (rows.length <= shown + SPARE_ROWS) return table(rows);
  return (
    <>
      {table(rows.slice(0, shown))}
      <details className="more">
        <summary>{`${rows.length - shown} more`}</summary>
        {table(rows.slice(shown))}
      </details>
    </>
  );
}

export function LeftOut({ count, what, command }: { count: number; what: string; command: string }) {
  if (count === 0) return null;
  return (
    <p className="note">
      {`Not shown: ${formatNumber(count)} ${what}. `}
      <code>{command}</code> has them all.
    </p>
  );
}
