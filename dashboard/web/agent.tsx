import { useEffect, useRef } from "react";
import { depthOf } from "../../state/tree.ts";
import { Badge } from "../components/badge.tsx";
import { formatUsage, oneLine, plural } from "../text.ts";
import { type Address, hrefOf } from "./address.ts";
import type { ConversationSheet, RunScreen } from "./api.ts";
import { Changes } from "./changes.tsx";
import { Buttons } from "./controls/controls.tsx";
import { MessageBox } from "./controls/message-box.tsx";
import { agentControls } from "./controls/of-agents.ts";
import { Conversation, type WindowProps } from "./conversation.tsx";
import { FilterBar } from "./filter-bar.tsx";
import { Loading } from "./frame.tsx";
import { PendingInputs } from "./pending-inputs.tsx";
import { Tabs } from "./tabs.tsx";

interface Props extends WindowProps {
  address: Address & { run: string; agent: string };
  screen: RunScreen;
}

/** One agent: the others beside it, its conversation or its changes, and what a person can say and do to it. */
export function Agent({ address, screen, ...window }: Props) {
  const { run, agent, tab } = address;
  const { summary } = screen;
  const conversation = screen.conversation?.agent.agent === agent ? screen.conversation : undefined;
  const requests = summary.pendingInputs.filter((request) => request.agent === agent);
  const others = summary.pendingInputs.length - requests.length;
  return (
    <div className="with-agents">
      <AgentList address={address} screen={screen} />
      {conversation ? (
        <div key={agent} className="one-agent">
          <div className="agent-head">
            <AgentHeading run={run} conversation={conversation} />
            <Tabs address={address} tabs={[{ label: "Conversation" }, { label: "Changes", tab: "changes" }]} />
          </div>
          {tab === "changes" ? (
            <Changes screen={screen} agent={agent} />
          ) : (
            <>
              <Conversation address={address} screen={screen} conversation={conversation} {...window} />
              <PendingInputs summary={summary} agent={agent} />
              <div className="dock">
                {others > 0 && (
                  <a className="elsewhere" href={hrefOf({ run })}>
                    Other agents need you: {plural(others, "request")}
                  </a>
                )}
                {/* An answer must not be typed into the wrong box. */}
                {!requests.some(({ kind }) => kind === "question") && <Steer run={run} conversation={conversation} />}
              </div>
            </>
          )}
        </div>
      ) : (
        <Loading />
      )}
    </div>
  );
}

function AgentHeading({ run, conversation }: { run: string; conversation: ConversationSheet }) {
  const row = conversation.agent;
  return (
    <div className="title-row">
      <div>
        <h1>
          {row.agent} {row.title} <Badge status={row.state} cause={row.quiet ? "quiet" : row.failure?.cause} />
        </h1>
        <p className="facts">
          {row.model && <code>{oneLine(row.model)}</code>}
          <span>{formatUsage(row.usage)}</span>
          {row.isPausing && <span>pauses next</span>}
          {row.parent && <a href={hrefOf({ run, agent: row.parent })}>Parent: {row.parent}</a>}
        </p>
      </div>
      <Buttons run={run} controls={agentControls(conversation)} label="Control the agent" />
    </div>
  );
}

function Steer({ run, conversation }: { run: string; conversation: ConversationSheet }) {
  const { agent } = conversation.agent;
  const steer = (followUp?: boolean) => (text: string) =>
    ({ kind: "command", command: { action: "steer", agent, text, followUp } }) as const;
  return (
    <MessageBox
      run={run}
      draftKey={`${run} agent ${agent}`}
      label={`Message for agent ${agent}`}
      buttons={[
        { label: "Steer", action: steer() },
        { label: "Send when it is done", action: steer(true) },
      ]}
      closed={conversation.isOver ? "This agent has ended, and your text was not sent." : undefined}
    />
  );
}

function AgentList({ address, screen: { agents } }: Pick<Props, "address" | "screen">) {
  const { run, q, trouble, tab } = address;
  const list = useRef<HTMLUListElement>(null);
  useEffect(() => {
    const current = list.current?.querySelector<HTMLElement>("[aria-current]");
    if (current) list.current?.scrollTo({ top: current.offsetTop - list.current.clientHeight / 2 });
  }, []);
  return (
    <nav className="agent-list" aria-label="Agents">
      <FilterBar address={address} label="Filter agents" />
      <ul ref={list}>
        {agents.items.map(({ agent, title, state, quiet }) => (
          <li key={agent}>
            <a
              href={hrefOf({ run, agent, q, trouble, tab })}
              aria-current={agent === address.agent ? "page" : undefined}
              style={{ paddingLeft: `${0.5 + 0.75 * depthOf(agent)}rem` }}
            >
              <span className="line">
                <b>{agent}</b> {title}
              </span>
              <Badge status={state} cause={quiet ? "quiet" : undefined} />
            </a>
          </li>
        ))}
      </ul>
      {agents.leftOut > 0 && <p className="note">{plural(agents.leftOut, "more agent")}. The filter finds them.</p>}
    </nav>
  );
}
