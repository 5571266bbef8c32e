import { messageOf } from "../../system/errors.ts";

export const KINDS = [
  "settings",
  "package",
  "instructions",
  "agent",
  "skill",
  "template",
  "extension",
  "hook",
  "MCP server",
] as const;
type Kind = (typeof KINDS)[number];

/** Names an omission, for a source that the caller knows. */
export type Drop = (what: string) => void;

/** What loading came across. Every run shows the warnings; `brood doctor` shows it all. */
export class Findings {
  readonly found: { kind: Kind; name: string; source: string }[] = [];
  /** Routine omissions, such as a tool that only another program has. */
  readonly dropped: { source: string; what: string }[] = [];
  readonly warnings = new Set<string>();

  find(kind: Kind, name: string, source: string): void {
    this.found.push({ kind, name, source });
  }

  drop(source: string, what: string): void {
    this.dropped.push({ source, what });
  }

  warn(message: string): void {
    this.warnings.add(message);
  }

  /** What was come across before these findings began. */
  add({ found, dropped, warnings }: Findings): void {
    this.found.push(...found);
    this.dropped.push(...dropped);
    for (const warning of warnings) this.warn(warning);
  }

  /** One source that cannot be read is named, and does not cost the others. */
  orSkip<T>(source: string, read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      this.warn(`Skipped ${source}: ${messageOf(error)}`);
      return undefined;
    }
  }
}
