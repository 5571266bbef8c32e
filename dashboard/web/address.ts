import { useMemo, useSyncExternalStore } from "react";
import type { Filter } from "./api.ts";

const RESTORE_MS = 2000;

const TABS = ["trouble", "cost", "changes", "search"] as const;

/** Where the page is. All of it is in the address bar, so that it can be shared and reloaded. */
export interface Address extends Filter {
  run?: string;
  agent?: string;
  step?: number;
  tab?: (typeof TABS)[number];
}

const PATH = new RegExp(
  `^(?:/runs/(?<run>[^/]+)(?:/agents/(?<agent>[\\d.]+)(?:/steps/(?<step>\\d+))?)?(?:/(?<tab>${TABS.join("|")}))?)?/?$`,
);

export function hrefOf({ run, agent, step, tab, q, trouble }: Address): string {
  const parts = [run && `runs/${run}`, agent && `agents/${agent}`, step && `steps/${step}`, tab];
  return `/${parts.filter(Boolean).join("/")}${queryOf({ q, trouble })}`;
}

export function queryOf(values: Record<string, string | number | boolean | undefined>): string {
  const given = Object.entries(values).filter(([, value]) => value || value === 0);
  return given.length > 0 ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

function parse({ pathname, searchParams }: URL): Address | undefined {
  const parts = PATH.exec(pathname)?.groups;
  return (
    parts && {
      run: parts.run,
      agent: parts.agent,
      step: Number(parts.step) || undefined,
      tab: TABS.find((tab) => tab === parts.tab),
      q: searchParams.get("q") ?? undefined,
      trouble: searchParams.has("trouble"),
    }
  );
}

export function go(href: string, how: "pushState" | "replaceState" = "pushState"): void {
  if (how === "pushState") history.replaceState({ scrollY }, "");
  history[how](null, "", href);
  // A conversation finds its own place.
  if (how === "pushState" && !isConversation()) scrollTo({ top: 0 });
  dispatchEvent(new PopStateEvent("popstate"));
}

function isConversation(): boolean {
  const { agent, tab } = parse(new URL(location.href)) ?? {};
  return agent !== undefined && tab === undefined;
}

/** The browser would do this at once, before the screen that it goes back to has come. */
export async function restoreScroll({ state }: PopStateEvent): Promise<void> {
  const [top, { href }, deadline] = [state?.scrollY, location, performance.now() + RESTORE_MS];
  if (!top || isConversation()) return;
  do {
    await new Promise(requestAnimationFrame);
    if (location.href !== href) return;
    scrollTo({ top });
  } while (Math.abs(scrollY - top) > 1 && performance.now() < deadline);
}

/** Follows a link within the page without loading it again. */
export function followLink(event: MouseEvent): void {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  const isPlain = event.button === 0 && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);
  if (!isPlain || !link?.getAttribute("href")?.startsWith("/")) return;
  event.preventDefault();
  go(link.href);
}

function subscribe(changed: () => void) {
  addEventListener("popstate", changed);
  return () => removeEventListener("popstate", changed);
}

/** Undefined for an address that the page does not have. */
export function useAddress(): Address | undefined {
  const href = useSyncExternalStore(subscribe, () => location.href);
  return useMemo(() => parse(new URL(href)), [href]);
}
