export interface ProcessEntry {
  pid: number;
  group: number;
  /** When it started. This tells it from a later process with its pid, also after a reboot. */
  since: string;
}

export interface Marks {
  /** The start of an entry in the environment. With a NUL at its end, it is the whole entry. */
  mark?: string;
  /** The start of the limit on file locks. */
  limitMark?: string;
}

interface ProcessList {
  entries: ProcessEntry[];
  /** Those of these entries that carry either mark. */
  findMarked(among: ProcessEntry[]): ProcessEntry[];
}

/** The machine's living processes: a zombie is none. A table that cannot be read throws, and never looks empty. */
export interface ProcessTable {
  /** How long to leave between two reads while waiting for a process to end. */
  readonly pollMs: number;
  /** Whether it can see a `limitMark`. */
  readonly showsLimits: boolean;
  /** Tells this start of the machine from any other. Empty if that is not known. */
  readBootId(): string;
  inspect(pid: number): ProcessEntry | undefined;
  read(marks?: Marks): ProcessList;
  /** Those with a mark that are newer than a process, if that is cheap enough to ask after every command. */
  findStartedAfter?(pid: number, mark: string): ProcessEntry[];
}
