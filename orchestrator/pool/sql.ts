/** A database, or one transaction in it. Whatever comes from a person, a model or a tool goes in `values`. */
export interface Sql {
  query<Row>(text: string, values?: unknown[], timeoutMs?: number): Promise<Row[]>;
}
