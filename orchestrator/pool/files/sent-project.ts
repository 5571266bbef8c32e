export type SentProject = Record<string, never>;
