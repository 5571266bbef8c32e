/** One that each connection plans only once. To plan an append takes longer than to run it. */
export interface Prepared {
  name: string;
  text: string;
}

/** A database, or one transaction in it. Whatever comes from a person, a model or a tool goes in `values`. */
export interface Sql {
  query<Row>(statement: string | Prepared, values?: unknown[], timeoutMs?: number): Promise<Row[]>;
}
