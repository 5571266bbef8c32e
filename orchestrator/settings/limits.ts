import { sep } from "node:path";
import type { Settings } from "../../protocol/settings.ts";
import { type Layer, lastOf } from "./layers.ts";
import { pathFrom, realPath } from "./places.ts";

type Sandbox = NonNullable<Settings["sandbox"]>;

export function limitsOf(layers: Layer[]): Settings["limits"] {
  return {
    concurrency: lastOf(layers, ({ limits }) => limits?.concurrency) ?? 8,
    depth: lastOf(layers, ({ limits }) => limits?.depth) ?? 3,
    agents: lastOf(layers, ({ limits }) => limits?.agents) ?? 200,
    repeats: lastOf(layers, ({ limits }) => limits?.repeats) ?? 5,
    tokens: budgetOf(layers, "tokens"),
    cost: budgetOf(layers, "cost"),
  };
}

/** `demanded` is `--sandbox`: it keeps what the user opened, and a project cannot open more. */
export function sandboxOf(layers: Layer[], demanded: boolean, env: NodeJS.ProcessEnv): Sandbox | null {
  const floor = demanded ? { write: [], network: [] } : null;
  let sandbox: Sandbox | null = floor;
  for (const { values, folder, inProject } of layers) {
    if (values.sandbox === undefined) continue;
    const { write = [], network = [] } = typeof values.sandbox === "object" ? values.sandbox : {};
    const wanted = values.sandbox ? { write: write.map((path) => pathFrom(folder, path, env)), network } : floor;
    if (!inProject || !sandbox) sandbox = wanted;
    else if (values.sandbox && wanted) sandbox = overlap(sandbox, wanted);
  }
  return sandbox;
}

function budgetOf(layers: Layer[], key: "tokens" | "cost"): number | null {
  let budget: number | null = null;
  for (const { values, inProject } of layers) {
    const wanted = values.limits?.[key];
    if (wanted === undefined) continue;
    budget = inProject && budget !== null ? Math.min(budget, wanted ?? budget) : wanted;
  }
  return budget;
}

function overlap(users: Sandbox, projects: Sandbox): Sandbox {
  const inFolder = (inner: string, outer: string) => (inner + sep).startsWith(outer === sep ? sep : outer + sep);
  const inDomain = (inner: string, outer: string) =>
    inner === outer || (outer.startsWith("*.") && inner.endsWith(outer.slice(1)));
  return {
    // Real paths, because a link that the project made could lead out of what the user opened.
    write: common(users.write.map(realPath), projects.write.map(realPath), inFolder),
    network: common(users.network, projects.network, inDomain),
  };
}

function common(ours: string[], theirs: string[], isInside: (inner: string, outer: string) => boolean): string[] {
  const covered = (items: string[], by: string[]) => items.filter((item) => by.some((outer) => isInside(item, outer)));
  return [...new Set([...covered(ours, theirs), ...covered(theirs, ours)])];
}
