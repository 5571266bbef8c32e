import { readFileSync } from "node:fs";
import { join } from "node:path";
import { within } from "../../../system/errors.ts";
import type { AgentFile } from "../agents/agent-file.ts";
import type { Layer } from "../layers.ts";
import type { ClaudeSettings, Side } from "../paths.ts";
import { SET_UP_FILE, type SetUp } from "./sent.ts";

/** The sender's set-up on a machine, with that machine's folders in it. */
export interface Received extends SetUp {
  root: string;
  poolVariables: string[];
}

export const readReceived = (folder: string): Received =>
  within("The settings that were sent with the run", () => JSON.parse(readFileSync(join(folder, SET_UP_FILE), "utf8")));

/**
 * The layers of a machine's run. What the machine prefers comes first, as a default. What it has, such as its providers,
 * comes after all that the run says. Its limits, sandbox and rules hold wherever they stand.
 */
export function withSentLayers(read: Layer[], { layers: sent }: Received): Layer[] {
  const machines = read.filter(({ ofMachine }) => ofMachine).map(split);
  return [
    ...machines.map(({ defaults }) => defaults),
    ...sent.below,
    ...read.filter(({ inProject }) => inProject),
    ...sent.above,
    ...read.filter(({ inProject, ofMachine }) => !inProject && !ofMachine),
    ...machines.map(({ means }) => means),
    ...sent.last,
  ];
}

function split(layer: Layer): Record<"defaults" | "means", Layer> {
  const { providers, mcpServers, runtimes, passEnv, ...rest } = layer.values;
  return {
    defaults: { ...layer, values: rest },
    means: { ...layer, values: { providers, mcpServers, runtimes, passEnv } },
  };
}

/** What a machine reads outside the project is its own. */
export const withSide = <Source extends Side & { inProject: boolean }>(source: Source): Source =>
  source.inProject || source.isSent ? source : { ...source, ofMachine: true };

/** The weakest first, as on the sender. */
export function withSentClaude(read: ClaudeSettings[], { claude: sent }: Received): ClaudeSettings[] {
  const rankOf = ({ scope, isManaged }: ClaudeSettings) =>
    isManaged ? 3 : ["user", "project", "local"].indexOf(scope);
  const own = read.map((file): ClaudeSettings => (file.scope === "user" ? { ...file, ofMachine: true } : file));
  return [...own, ...sent].sort((a, b) => rankOf(a) - rankOf(b));
}

/** For one name the first wins: the project's, then the sender's own, then a package's, and last the machine's. */
export function withSentAgents(read: AgentFile[], { agentFiles: sent, replaced }: Received): AgentFile[] {
  const rankOf = ({ inProject, ofMachine, package: from }: AgentFile) =>
    ofMachine ? 3 : from ? 2 : Number(!inProject);
  return [...sent, ...read.filter(({ path }) => !replaced.includes(path)).map(withSide)].sort(
    (a, b) => rankOf(a) - rankOf(b),
  );
}
