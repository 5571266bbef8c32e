import { useEffect, useMemo } from "react";
import { ownerOf } from "../../state/tree.ts";
import { namesOf } from "../../system/text/names.ts";
import { AgentTree } from "../components/agent-tree.tsx";
import { Cost } from "../components/cost.tsx";
import { LinksContext } from "../components/links.tsx";
import { Figures, Heading, Outcome } from "../components/outcome.tsx";
import { countOf } from "../components/sheet.ts";
import { Tasks } from "../components/tasks.tsx";
import { Plain } from "../components/text.tsx";
import { Troubles } from "../components/troubles.tsx";
import { describeHoldUp } from "../pool.ts";
import { oneLine } from "../text.ts";
import { type Address, go, hrefOf, queryOf } from "./address.ts";
import { Agent } from "./agent.tsx";
import type { RunScreen } from "./api.ts";
import { Changes } from "./changes.tsx";
import { Buttons } from "./controls/controls.tsx";
import { runControls } from "./controls/of-runs.ts";
import { FilterBar } from "./filter-bar.tsx";
import { Frame } from "./frame.tsx";
import { PendingInputs } from "./pending-inputs.tsx";
import { Search } from "./search.tsx";
import { useStepWindow } from "./step-window.ts";
import { Tabs } from "./tabs.tsx";
import { useFeed } from "./use-feed.ts";

type RunAddress = Address & { run: string };

export function Run({ address }: { address: RunAddress }) {
  const { agent, tab, q, trouble } = address;
  const [window, moveWindow] = useStepWindow(address);
  const path = `/runs/${address.run}${queryOf({ ...(tab !== "search" && { q, trouble }), ...(agent && { agent, ...window }) })}`;
  const feed = useFeed<RunScreen>(path);
  const { screen } = feed;
  const run = screen?.summary.run ?? address.run;
  useEffect(() => {
    // A name, a prefix or `last` could come to mean another run while this one is being looked at.
    if (run !== address.run) go(hrefOf({ ...address, run }), "replaceState");
  }, [run, address]);
  const links = useMemo(
    () => ({
      agent: (agent: string) => hrefOf({ run, agent }),
      step: (agent: string, step: number) => hrefOf({ run, agent, step }),
    }),
    [run],
  );

  const title = screen && oneLine(screen.summary.name ?? screen.summary.title, 80);
  const holdUp = describeHoldUp(screen?.summary.pool);
  const trail = (
    <>
      <a href={hrefOf({ run })} className="crumb">
        {title ?? run}
      </a>
      {agent && <a href={hrefOf({ run, agent })}>Agent {agent}</a>}
    </>
  );
  return (
    <Frame feed={feed} title={title} waiting={screen?.summary.pendingInputs.length} trail={trail}>
      {screen && run === address.run && (
        <LinksContext value={links}>
          {holdUp && <Plain text={holdUp} className="card block problem above" />}
          {agent ? (
            <Agent
              address={{ ...address, agent }}
              screen={screen}
              isCurrent={feed.path === path}
              window={window}
              moveWindow={moveWindow}
            />
          ) : (
            <WholeRun address={address} sheet={screen} />
          )}
        </LinksContext>
      )}
    </Frame>
  );
}

function WholeRun({ address, sheet }: { address: RunAddress; sheet: RunScreen }) {
  const { run, tab } = address;
  const troubles = countOf(sheet.troubles) + countOf(sheet.recoveries);
  return (
    <>
      <div className="title-row">
        <div>
          <Heading sheet={sheet} />
        </div>
        <Buttons run={run} controls={runControls(sheet)} label="Control the run" />
      </div>
      <PendingInputs summary={sheet.summary} />
      {sheet.undelivered.length > 0 && <Plain text={sheet.undelivered.join("\n")} className="card block problem" />}
      <Figures sheet={sheet} />
      <Tabs
        address={address}
        tabs={[
          { label: "Overview" },
          { label: "Trouble", tab: "trouble", count: troubles },
          { label: "Changes", tab: "changes" },
          { label: "Cost", tab: "cost" },
          { label: "Search", tab: "search" },
        ]}
      />
      {tab === undefined && <Overview address={address} sheet={sheet} />}
      {tab === "trouble" && (
        <>
          <h2>Failures and stops</h2>
          <Troubles troubles={sheet.troubles} />
          <h2>Recoveries</h2>
          <Troubles troubles={sheet.recoveries} />
        </>
      )}
      {tab === "changes" && <Changes screen={sheet} />}
      {tab === "cost" && (
        <>
          <h2>Cost</h2>
          <Cost sheet={sheet} />
        </>
      )}
      {tab === "search" && <Search address={address} />}
    </>
  );
}

/** While it runs, the agents are what a person came for. Afterwards it is the outcome. */
function Overview({ address, sheet }: { address: RunAddress; sheet: RunScreen }) {
  const { unmerged, landed } = sheet.elsewhere;
  const outcome = (
    <section key="outcome" aria-label="Outcome">
      <h2>{sheet.summary.end ? "Outcome" : "So far"}</h2>
      <Outcome sheet={sheet} />
      {unmerged.length + landed.length > 0 && (
        <p className="card block">
          {unmerged.length > 0 && `The work of ${ownersOf(unmerged)} is not in your files. `}
          {landed.length > 0 && `The work of ${ownersOf(landed)} is committed to a branch. `}
          <a href={hrefOf({ run: address.run, tab: "changes" })}>Review it</a>
        </p>
      )}
      <Tasks sheet={sheet} />
    </section>
  );
  const agents = (
    <section key="agents" aria-label="Agents">
      <div className="title-row">
        <h2>Agents</h2>
        <FilterBar address={address} label="Filter agents" />
      </div>
      {sheet.agents.items.length > 0 ? (
        <AgentTree sheet={sheet} />
      ) : (
        <p className="empty">
          {sheet.agentCount > 0 ? "No agent matches." : sheet.summary.end ? "It has no agent." : "It has no agent yet."}
        </p>
      )}
    </section>
  );
  return sheet.summary.end ? [outcome, agents] : [agents, outcome];
}

const ownersOf = (ids: string[]) => (ids.length > 1 ? `agents ${namesOf(ids)}` : ownerOf(ids[0] ?? ""));
