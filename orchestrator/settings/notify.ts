import { NOTICE_EVENTS, type Recipient } from "../../protocol/notice.ts";
import { UsageError, within } from "../../system/errors.ts";
import type { Findings } from "./findings.ts";
import { type Layer, lastOf, ownOf } from "./layers.ts";
import { expandVariables } from "./variables.ts";

/** The user's own, and beside those the project's: it can add to who is told, and take nothing away. */
export function recipientsOf(layers: Layer[], env: NodeJS.ProcessEnv, findings: Findings): Recipient[] {
  const projects = layers.filter(({ inProject }) => inProject);
  const all = [
    ...recipientsIn(ownOf(layers), "", env, findings),
    ...recipientsIn(projects, "the project's ", env, findings),
  ];
  const byAddress = Map.groupBy(all, (each) => ("url" in each ? each.url : each.command));
  return Array.from(byAddress.values(), (same) => ({ ...(same[0] as Recipient), on: same.flatMap(({ on }) => on) }));
}

function recipientsIn(layers: Layer[], whose: string, env: NodeJS.ProcessEnv, findings: Findings): Recipient[] {
  const [command, url] = (["command", "url"] as const).map((key) => lastOf(layers, ({ notify }) => notify?.[key]));
  const on = lastOf(layers, ({ notify }) => notify?.on);
  if (on && command === undefined && url === undefined) {
    const apart = whose && " A project has no say in your own notices.";
    findings.warn(`Nobody is told by ${whose}notify.on, which has no command or url beside it.${apart}`);
  }
  if (on?.length === 0) return [];
  const source = layers.findLast(({ values }) => values.notify?.url)?.source;
  return [
    ...(command ? [{ name: `${whose}notify.command`, command }] : []),
    ...(url ? [{ name: `${whose}notify.url`, url: within(`${source}: notify.url`, () => checked(url, env)) }] : []),
  ].map((recipient) => ({ ...recipient, on: on ?? NOTICE_EVENTS }));
}

function checked(written: string, env: NodeJS.ProcessEnv): string {
  const url = URL.parse(expandVariables(written, env));
  if (url?.protocol === "http:" || url?.protocol === "https:") return url.href;
  throw new UsageError("The value must be a URL that begins with http:// or https://.");
}
