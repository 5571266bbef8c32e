import { useEffect, useState } from "react";
import type { EventOf } from "../../protocol/events.ts";
import type { RunSummary } from "../../state/run-summary.ts";
import { Patch } from "../components/patch.tsx";
import { requestText } from "../request-text.ts";
import { describeAsking, oneLine, plural } from "../text.ts";
import { hrefOf } from "./address.ts";
import { send } from "./controls/control.ts";
import { useControls } from "./controls/controls.tsx";
import { MessageBox } from "./controls/message-box.tsx";
import { draftKeys, useDrafts } from "./draft.ts";

const MAX_SHOWN = 5;
/** A second click that was meant for the last request must not answer the one that has moved into its place. */
const UNREAD_MS = 600;

type Request = EventOf<"request.opened">;

interface Props {
  summary: RunSummary;
  /** Only its requests. */
  agent?: string;
}

/** The questions and approvals that wait for a person, the oldest first. */
export function PendingInputs({ summary: { run, pendingInputs }, agent }: Props) {
  const draftPrefix = `${run} request `;
  const requests = pendingInputs.filter((request) => agent === undefined || request.agent === agent);
  const open = requests.slice(0, MAX_SHOWN);
  // One that has closed stays for as long as it has an answer that was not sent.
  const typed = useDrafts(() =>
    draftKeys()
      .flatMap((key) => (key.startsWith(draftPrefix) ? key.slice(draftPrefix.length) : []))
      .join(),
  );
  const closed = typed.split(",").filter((id) => id && !pendingInputs.some(({ request }) => request === id));
  const shown = [...closed, ...open.map(({ request }) => request)];
  if (shown.length === 0) return null;
  return (
    <section aria-label="Needs you" className="pending">
      {shown.map((id, place) => {
        const request = open.find((each) => each.request === id);
        return (
          <article key={id}>
            <h2>{request ? <Asker request={request} /> : `Question ${id}`}</h2>
            {request?.kind === "question" && <div className="plain">{requestText(request).text}</div>}
            {request?.kind === "approval" ? (
              <Approval request={request} place={place} />
            ) : (
              <MessageBox
                run={run}
                draftKey={draftPrefix + id}
                label={request ? `Your answer to agent ${request.agent}` : "Your answer"}
                buttons={[{ label: "Answer", action: (text) => answerOf(id, text) }]}
                closed={request ? undefined : "This question has closed, and your text was not sent."}
              />
            )}
          </article>
        );
      })}
      {requests.length > open.length && (
        <p className="note">{plural(requests.length - open.length, "more request")} will follow.</p>
      )}
    </section>
  );
}

const Asker = ({ request: { run, agent, kind } }: { request: Request }) => (
  <>
    <a href={hrefOf({ run, agent })}>Agent {agent}</a> {describeAsking(kind)}
  </>
);

const answerOf = (request: string, text: string) =>
  ({ kind: "command", command: { action: "answer", request, text } }) as const;

function Approval({ request, place }: { request: Request; place: number }) {
  const { tell } = useControls();
  const [readyAt, setReadyAt] = useState<number>();
  useEffect(() => {
    const timer = setTimeout(() => setReadyAt(place), UNREAD_MS);
    return () => clearTimeout(timer);
  }, [place]);

  const { text, patch } = requestText(request);
  const isReady = readyAt === place;
  const button = (answer: string, label: string, className?: string) => (
    <button
      type="button"
      className={className}
      aria-disabled={!isReady}
      onClick={(event) =>
        isReady && event.detail < 2 && send(request.run, answerOf(request.request, answer)).then(tell)
      }
    >
      {label}
    </button>
  );
  return (
    <>
      <pre>{text}</pre>
      {patch && <Patch patch={patch} />}
      <div className="buttons">
        {button("allow", "Allow", "primary")}
        {button("deny", "Deny")}
        {request.rules && button("always", `Always allow ${oneLine(request.rules.join(", "))}`)}
      </div>
    </>
  );
}
