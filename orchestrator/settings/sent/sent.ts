import type { AgentFile } from "../agents/agent-file.ts";
import type { Layer } from "../layers.ts";
import type { ClaudeSettings, SentInstructions, SourceFolder } from "../paths.ts";
import type { TrustRecord } from "../trust.ts";

/** What a pool's machine gets of the sender's set-up, as plain JSON. */
export interface SentSettings {
  format: number;
  /** From the run's folder to what `MARKS.root` stands for. */
  root: string;
  /** Its texts have marks in place of the sender's folders. */
  setUp: SetUp;
  /** By the path from `MARKS.sent`. */
  files: Record<string, { base64: string; isExecutable?: true }>;
  /** By name: the guard that runs this program. */
  programs: Record<string, string>;
  /** By the path from the root: the digest of each file that a machine is to find in its checkout. */
  found: Record<string, string>;
  /** What the sender must read again, to send the settings afresh. */
  given: { config?: string; hasSettings?: true };
}

/** The part of the sender's set-up that does not come with the project's files. */
export interface SetUp {
  project: string;
  /** Those that the project's file outranks, those that outrank it, and the MCP servers that are turned off. */
  layers: Record<"below" | "above" | "last", Layer[]>;
  claude: ClaudeSettings[];
  agentFiles: AgentFile[];
  /** By an agent's name: why it cannot be had in a pool. */
  unavailableAgents: Record<string, string>;
  skills: SourceFolder[];
  instructions: SentInstructions[];
  /** Files that the machine is not to read, since what was sent stands in for them. */
  replaced: string[];
  /** By `keyOfRule`: what a rule that names the sender's folders comes to on a machine. */
  movedRules: Record<string, string[]>;
  trusted?: TrustRecord;
  /** The digests of the warnings that the person has had from the sender. */
  told: string[];
}

export const SENT_FORMAT = 1;
export const SET_UP_FILE = "set-up.json";

/** What stands for a machine's folders until it is known. `rootInCommand` is read by a shell. */
export const MARKS = {
  root: "<brood:root>",
  rootInCommand: "<brood:root-in-command>",
  home: "<brood:home>",
  sent: "<brood:sent>",
};
