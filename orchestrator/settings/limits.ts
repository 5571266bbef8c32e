import ms from "ms";
import { DEFAULT_STUCK_MS } from "../../protocol/notice.ts";
import { isWithin } from "../../system/paths.ts";
import { realPath } from "../../system/real-path.ts";
import { parseDuration } from "./duration.ts";
import type { Findings } from "./findings.ts";
import { bySide, type Layer, lastOf, ownOf } from "./layers.ts";
import { pathFrom } from "./paths.ts";
import type { Settings } from "./settings.ts";
import type { SettingsFile } from "./settings-file.ts";

type Sandbox = NonNullable<Settings["sandbox"]>;

/** A count or a duration. Null is no limit. */
type Limits = Record<string, unknown>;

const DEFAULTS = { concurrency: 8, depth: 3, agents: 200, repeats: 5, tokens: null, cost: null };
const IN_PROJECT = "A project cannot loosen your own";
const ON_MACHINE = "A run cannot loosen this machine's";

export function limitsOf(
  sources: Layer[],
  findings: Findings,
): Pick<Settings, "limits" | "runTimeout" | "askTimeout" | "stuckMs"> {
  const { machines, runs: layers } = bySide(sources);
  const merged = (some: Layer[]): NonNullable<SettingsFile["limits"]> =>
    Object.assign({}, ...some.map(({ values }) => values.limits));
  const timeout = (some: Layer[]) => ({
    run: lastOf(some, ({ timeouts }) => timeouts?.run),
    ask: lastOf(some, ({ timeouts }) => timeouts?.ask),
    stuck: lastOf(some, ({ timeouts }) => timeouts?.stuck),
  });
  const own = ownOf(layers);
  const asked = { ...DEFAULTS, ...tightened("limits", merged(layers), merged(own), findings) };
  const { concurrency, depth, agents, repeats, tokens, cost } = tightened(
    "limits",
    asked,
    merged(machines),
    findings,
    ON_MACHINE,
  );
  const [all, owns] = [timeout(layers), timeout(own)];
  // Or a project could keep the user from being told that an agent is stuck.
  const isTold = all.stuck !== undefined && own.some(({ values }) => values.notify);
  if (isTold && owns.stuck === undefined) owns.stuck = ms(DEFAULT_STUCK_MS);
  const { run, ask, stuck } = tightened(
    "timeouts",
    tightened("timeouts", all, owns, findings),
    timeout(machines),
    findings,
    ON_MACHINE,
  );
  return {
    limits: { concurrency, depth, agents, repeats, tokens, cost },
    runTimeout: run ? parseDuration(run, "timeouts.run") : null,
    askTimeout: ask ? parseDuration(ask, "timeouts.ask") : null,
    stuckMs: typeof stuck === "string" ? parseDuration(stuck, "timeouts.stuck") : stuck,
  };
}

/** A section of limits as all the settings give it, but with none looser than in the user's own. */
export function tightened<Section extends Limits>(
  name: string,
  all: Section,
  own: Limits,
  findings: Findings,
  rule = IN_PROJECT,
) {
  const size = (limit: unknown) =>
    typeof limit === "string" ? parseDuration(limit, name) : Number(limit ?? Number.POSITIVE_INFINITY);
  const loosened = Object.entries(own).filter(([key, limit]) => size(all[key]) > size(limit));
  for (const [key, limit] of loosened)
    if (all[key] !== undefined) findings.warn(`${rule} ${name}.${key}, so it stays ${limit}.`);
  return { ...all, ...Object.fromEntries(loosened) };
}

export function checkpointsOf(layers: Layer[], findings: Findings): boolean {
  const [asked = true, own] = [layers, ownOf(layers)].map((some) => lastOf(some, ({ checkpoints }) => checkpoints));
  if (own && !asked) findings.warn(`${IN_PROJECT} checkpoints, so they stay on.`);
  return own || asked;
}

/** `demanded` is `--sandbox`: it keeps what the user opened, and a project cannot open more. */
export function sandboxOf(
  layers: Layer[],
  demanded: boolean,
  env: NodeJS.ProcessEnv,
  findings: Findings,
): Sandbox | null {
  const { machines, runs } = bySide(layers);
  const [ofMachine, ofRun] = [sandboxIn(machines, false, env, findings), sandboxIn(runs, demanded, env, findings)];
  return ofMachine && ofRun ? overlap(ofMachine, ofRun) : (ofMachine ?? ofRun);
}

function sandboxIn(layers: Layer[], demanded: boolean, env: NodeJS.ProcessEnv, findings: Findings): Sandbox | null {
  const floor = demanded ? { write: [], network: [] } : null;
  let sandbox: Sandbox | null = floor;
  for (const { values, folder, inProject } of layers) {
    if (values.sandbox === undefined) continue;
    const { write = [], network = [] } = typeof values.sandbox === "object" ? values.sandbox : {};
    const wanted = values.sandbox ? { write: write.map((path) => pathFrom(folder, path, env)), network } : floor;
    if (!inProject || !sandbox) sandbox = wanted;
    else if (values.sandbox && wanted) {
      const open: Sandbox = overlap(sandbox, wanted);
      const closed = [
        ...wanted.write.filter((path) => !open.write.includes(realPath(path))),
        ...wanted.network.filter((host) => !open.network.includes(host)),
      ];
      if (closed.length > 0) findings.warn(`${IN_PROJECT} sandbox, so it cannot open ${closed.join(", ")}.`);
      sandbox = open;
    } else findings.warn(`${IN_PROJECT} sandbox, so it stays on.`);
  }
  return sandbox;
}

function overlap(users: Sandbox, projects: Sandbox): Sandbox {
  const inFolder = (inner: string, outer: string) => isWithin(outer, inner);
  const inDomain = (inner: string, outer: string) =>
    inner === outer || (outer.startsWith("*.") && inner.endsWith(outer.slice(1)));
  return {
    // Real paths, because a link that the project made could lead out of what the user opened.
    write: common(users.write.map(realPath), projects.write.map(realPath), inFolder),
    network: common(users.network, projects.network, inDomain),
  };
}

/** Of each list, the items that lie inside an item of the other. */
export function common(
  ours: string[],
  theirs: string[],
  isInside: (inner: string, outer: string) => boolean,
): string[] {
  const covered = (items: string[], by: string[]) => items.filter((item) => by.some((outer) => isInside(item, outer)));
  return [...new Set([...covered(ours, theirs), ...covered(theirs, ours)])];
}
