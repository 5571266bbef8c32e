import { isGoing, type ReadableRow, type RunRow } from "../../state/run-row.ts";
import { Badge } from "../components/badge.tsx";
import { Plain } from "../components/text.tsx";
import { describeNeed, nameProject } from "../need.ts";
import { describeHoldUp } from "../pool.ts";
import { formatUsage, oneLine, plural, sanitize } from "../text.ts";
import { type Address, hrefOf, queryOf } from "./address.ts";
import type { AllRunsScreen } from "./api.ts";
import { FilterBar } from "./filter-bar.tsx";
import { Frame } from "./frame.tsx";
import { useFeed } from "./use-feed.ts";

const DATE = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });

const groupOf = (row: RunRow) => (row.need ? "Needs you" : isGoing(row) ? "Running" : "Earlier");

export function AllRuns({ address }: { address: Address }) {
  const feed = useFeed<AllRunsScreen>(`/runs${queryOf({ q: address.q, trouble: address.trouble })}`);
  const { screen } = feed;
  return (
    <Frame feed={feed} title="All runs" waiting={screen?.needing}>
      {screen?.missing && <Plain text={screen.missing} className="card block problem above" />}
      {screen && (screen.stored === 0 && !screen.missing ? <NoRuns /> : <Rows address={address} screen={screen} />)}
    </Frame>
  );
}

function Rows({ address, screen: { rows } }: { address: Address; screen: AllRunsScreen }) {
  return (
    <>
      <div className="title-row">
        <h1>All runs</h1>
        <FilterBar address={address} label="Search by title, name, project or id" />
      </div>
      {Array.from(Map.groupBy(rows.items, groupOf), ([group, some]) => (
        <section key={group} aria-label={group}>
          <h2>{group}</h2>
          <ul className="runs">
            {some.map((row) => (
              <Row key={row.run} row={row} />
            ))}
          </ul>
        </section>
      ))}
      {rows.items.length === 0 && <p className="empty">No run matches.</p>}
      {rows.leftOut > 0 && <p className="note">Not shown: {plural(rows.leftOut, "older run")}. A search finds them.</p>}
    </>
  );
}

function Row({ row }: { row: RunRow }) {
  const isReadable = row.status !== "unreadable";
  const why = isReadable ? (describeHoldUp(row.pool) ?? describeNeed(row) ?? row.message) : row.error;
  return (
    <li className={row.need ? "needs" : undefined}>
      <a href={hrefOf({ run: row.run })}>
        {isReadable && row.name && <b>{oneLine(row.name)} </b>}
        {isReadable ? oneLine(row.title) : "This run cannot be read"}
      </a>
      {isReadable ? (
        <Badge status={row.paused && row.status === "running" ? "paused" : row.status} cause={row.cause} />
      ) : (
        <Badge status="failed" />
      )}
      {why && <p className="why">{sanitize(why)}</p>}
      {isReadable && row.undelivered && <p className="why">{sanitize(row.undelivered)}</p>}
      <p className="facts">
        <code>{row.run}</code>
        <time dateTime={new Date(row.startedAt).toISOString()}>{DATE.format(row.startedAt)}</time>
        {isReadable && <Facts row={row} />}
      </p>
    </li>
  );
}

function Facts({ row }: { row: ReadableRow }) {
  const states = Object.entries(row.status === "running" ? (row.agents ?? {}) : {});
  return (
    <>
      <span title={sanitize(row.project)}>{nameProject(row)}</span>
      {row.pool && <span>{row.pool.machine ? `on ${oneLine(row.pool.machine)}` : "pool"}</span>}
      <span>{formatUsage(row.usage)}</span>
      {row.keptAlive && <span>kept alive{row.resumesAt && `, resumes ${DATE.format(row.resumesAt)}`}</span>}
      {states.length > 0 && <span>{states.map(([state, count]) => `${count} ${state}`).join(", ")}</span>}
    </>
  );
}

const NoRuns = () => (
  <div className="empty">
    <h1>No runs yet</h1>
    <p>A run shows here as soon as it starts, in any of your projects.</p>
    <pre>brood run "Fix the failing tests" --detach</pre>
  </div>
);
