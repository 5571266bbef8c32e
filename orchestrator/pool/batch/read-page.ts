import type { Event } from "../../../protocol/events.ts";
import { sliceNumberOf } from "../run-row.ts";
import type { Sql } from "../sql.ts";
import { translate } from "./translate.ts";

const PAGE = `
  SELECT run, place, body FROM (
    SELECT *, sum(octet_length(body)) OVER (ORDER BY place) - octet_length(body) AS before FROM (
      SELECT run, seq AS place, body FROM brood.events WHERE run = $1 AND seq > $2 AND seq <= $3
      UNION ALL SELECT run, place, body FROM brood.events WHERE batch = $1 AND place > $2 AND place <= $3
    ) whole
  ) page WHERE before < $4 ORDER BY place`;

const PLACES = `
  SELECT run, seq, place FROM unnest($1::text[], $2::int[]) AS wanted (run, seq) JOIN brood.events USING (run, seq)`;

/** The events of a batch after the `seq` number `after` and up to `last`, or as many of them as fit in `bytes`. */
export async function readBatchPage(
  sql: Sql,
  key: string,
  { after, last, bytes }: { after: number; last: number; bytes: number },
): Promise<Event[]> {
  const rows = await sql.query<{ run: string; place: number; body: string }>(PAGE, [key, after, last, bytes]);
  const page = rows.map(({ run, place, body }) => ({ run, place, event: JSON.parse(body) as Event }));
  const places = new Map(page.map(({ run, event, place }) => [`${run} ${event.seq}`, place]));
  const missing: { run: string; seq: number }[] = [];
  const placeIn = (run: string) => (seq: number) => {
    const place = places.get(`${run} ${seq}`);
    if (place === undefined) missing.push({ run, seq });
    return place ?? 0;
  };
  const translateAll = () =>
    page.map(({ run, event }) => (run === key ? event : translate(event, sliceNumberOf(run), placeIn(run))));

  const events = translateAll();
  if (missing.length === 0) return events;
  // They refer to events of earlier pages.
  const wanted = [missing.map(({ run }) => run), missing.map(({ seq }) => seq)];
  for (const { run, seq, place } of await sql.query<{ run: string; seq: number; place: number }>(PLACES, wanted))
    places.set(`${run} ${seq}`, place);
  return translateAll();
}
