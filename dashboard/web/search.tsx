import { plural, sanitize } from "../text.ts";
import { type Address, hrefOf, queryOf } from "./address.ts";
import type { SearchResult } from "./api.ts";
import { FilterBar } from "./filter-bar.tsx";
import { useAnswer } from "./use-answer.ts";

export function Search({ address }: { address: Address }) {
  const { run, q, trouble } = address;
  const path = `/runs/${run}/search${queryOf({ q, trouble })}`;
  return (
    <section aria-label="Search">
      <div className="title-row">
        <h2>Search all conversations</h2>
        <FilterBar address={address} label="Text in a message, a call or its result" />
      </div>
      {(q?.trim() || trouble) && <Hits run={run} path={path} />}
    </section>
  );
}

function Hits({ run, path }: { run?: string; path: string }) {
  const { value, error } = useAnswer<SearchResult>(path);
  const { hits = [], hasMore } = value ?? {};
  const count = hasMore
    ? `These are the first ${hits.length} steps. A longer text finds fewer.`
    : `Found in ${plural(hits.length, "step")}, of those that there were when you searched.`;
  return (
    <>
      <p role="status" className="note">
        {error ? sanitize(error) : value ? count : "Searching…"}
      </p>
      <ul className="hits">
        {hits.map(({ where: { agent, title, step }, label, before, match, after }) => (
          <li key={`${agent} ${step}`}>
            <a href={hrefOf({ run, agent, step })}>
              <b>{agent}</b> {title}: {label}
            </a>
            <p>
              {before}
              <mark>{match}</mark>
              {after}
            </p>
          </li>
        ))}
      </ul>
    </>
  );
}
