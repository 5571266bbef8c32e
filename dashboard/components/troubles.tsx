import { formatDuration, formatTime } from "../text.ts";
import { AgentLink } from "./links.tsx";
import { LeftOut, LongTable } from "./long-table.tsx";
import type { Some, Trouble } from "./sheet.ts";
import { Plain } from "./text.tsx";

/** Failures and stops, or recoveries. Each links to the call or the request that it came from. */
export function Troubles({ troubles: { items, leftOut } }: { troubles: Some<Trouble> }) {
  if (items.length === 0) return <p className="dim">None.</p>;
  const head = (
    <>
      <th className="number">At</th>
      <th>What happened</th>
      <th>Where</th>
      <th>Detail</th>
    </>
  );
  const rows = items.map(({ seq, at, atMs, isOfRun, kind, cause, headline, message, where }) => (
    <tr key={`${kind} ${seq}`}>
      <td className="number dim">{formatDuration(atMs)}</td>
      <td className={`what is-${kind}`}>{cause && kind !== "recovery" ? `${headline} (${cause})` : headline}</td>
      <td>{where && <AgentLink to={where} />}</td>
      <td>
        {message && <Plain text={message} className="dim" />}
        {isOfRun && <small>{`Recorded ${formatTime(at)}`}</small>}
      </td>
    </tr>
  ));
  return (
    <>
      <LeftOut count={leftOut} what="earlier ones" command="brood report -o FILE" />
      <LongTable className="troubles" head={head} rows={rows} shown={12} />
    </>
  );
}
