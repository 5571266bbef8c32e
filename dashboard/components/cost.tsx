import type { ReactNode } from "react";
import type { Usage } from "../../protocol/usage.ts";
import { describeCache } from "../cache.ts";
import { formatCost, formatCount, oneLine, plural } from "../text.ts";
import { AgentLink } from "./links.tsx";
import { LeftOut, LongTable } from "./long-table.tsx";
import { largestFirst, shareOf } from "./share.ts";
import type { RunSheet } from "./sheet.ts";

const NO_CACHE = "No server has reported a prompt cache, so its hit rate is not known.";

interface Spender {
  key: string;
  label: ReactNode;
  usage: Usage;
}

export function Cost({ sheet: { summary, spenders } }: { sheet: RunSheet }) {
  const byModel = summary.models.map(({ model, requests, failed, usage }) => ({
    key: model,
    usage,
    label: (
      <>
        <code>{oneLine(model)}</code>{" "}
        <span className="dim">{plural(requests, "request") + (failed ? `, ${failed} failed` : "")}</span>
      </>
    ),
  }));
  const byAgent = spenders.items.map((row) => ({ key: row.agent, usage: row.usage, label: <AgentLink to={row} /> }));
  return (
    <>
      <Ranking subject="By model" spenders={byModel} total={summary.usage} />
      <Ranking subject="By agent" spenders={byAgent} total={summary.usage} />
      <LeftOut count={spenders.leftOut} what="agents that used less" command={`brood status ${summary.run}`} />
      {(summary.cache ? describeCache(summary.cache) : [NO_CACHE]).map((line) => (
        <p key={line}>{line}</p>
      ))}
      <p className="note">
        Input includes cached tokens. An agent's figures leave out its children's. A dash is an unknown figure.
      </p>
    </>
  );
}

function Ranking({ subject, spenders, total }: { subject: string; spenders: Spender[]; total: Usage }) {
  const rows = largestFirst(spenders, total).map(({ key, label, usage }) => {
    const share = 100 * shareOf(usage, total);
    return (
      <tr key={key}>
        <td>{label}</td>
        <td>
          <div className="share">
            <div>
              <i style={{ width: `${share.toFixed(1)}%` }} />
            </div>
            {`${Math.round(share)}%`}
          </div>
        </td>
        <td className="number" data-label="in">
          {formatCount(usage, usage.input)}
        </td>
        <td className="number" data-label="cached">
          {formatCount(usage, usage.cachedInput)}
        </td>
        <td className="number" data-label="out">
          {formatCount(usage, usage.output)}
        </td>
        <td className="number">{formatCost(usage.cost)}</td>
      </tr>
    );
  });
  const head = (
    <>
      <th>{subject}</th>
      <th>{`Share of ${total.cost === null ? "tokens" : "cost"}`}</th>
      {["Input", "Cached", "Output", "Cost"].map((heading) => (
        <th key={heading} className="number">
          {heading}
        </th>
      ))}
    </>
  );
  return <LongTable className="costs" head={head} rows={rows} shown={8} />;
}
