import { type Address, hrefOf } from "./address.ts";

interface Tab {
  label: string;
  tab?: Address["tab"];
  count?: number;
}

export function Tabs({ address: { run, agent, tab: current }, tabs }: { address: Address; tabs: Tab[] }) {
  return (
    <nav className="tabs" aria-label="Views">
      {tabs.map(({ label, tab, count }) => (
        <a key={label} href={hrefOf({ run, agent, tab })} aria-current={tab === current ? "page" : undefined}>
          {label} {count ? <span className="count">{count}</span> : null}
        </a>
      ))}
    </nav>
  );
}
