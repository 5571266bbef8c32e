import { useEffect, useState } from "react";
import type { EventOf } from "../../protocol/events.ts";
import { Patch } from "../components/patch.tsx";
import { requestText } from "../request-text.ts";
import { oneLine, plural } from "../text.ts";
import { hrefOf } from "./address.ts";
import { send } from "./controls/control.ts";
import { useControls } from "./controls/controls.tsx";
import { MessageBox } from "./controls/message-box.tsx";
import { draftOf, useDrafts } from "./draft.ts";

const MAX_SHOWN = 5;
/** A second click that was meant for the last request must not answer the one that has moved into its place. */
const UNREAD_MS = 600;

type Request = EventOf<"request.opened">;

const draftKeyOf = ({ run, request }: Request) => `${run} request ${request}`;

/** The questions and approvals that wait for a person, the oldest first. */
export function PendingInputs({ requests }: { requests: Request[] }) {
  const open = requests.slice(0, MAX_SHOWN);
  // One that closes while its answer is being typed stays, so that the text is not lost.
  const [seen, setSeen] = useState(open);
  const isOpen = ({ request }: Request) => open.some((each) => each.request === request);
  const closed = () => seen.filter((each) => !isOpen(each) && draftOf(draftKeyOf(each)));
  useDrafts(() => closed().length);
  const shown = [...closed(), ...open];
  if (shown.map(draftKeyOf).join() !== seen.map(draftKeyOf).join()) setSeen(shown);
  if (shown.length === 0) return null;
  return (
    <section aria-label="Needs you" className="pending">
      {shown.map((request, place) => (
        <article key={request.request}>
          <h2>
            <a href={hrefOf({ run: request.run, agent: request.agent })}>Agent {request.agent}</a>{" "}
            {request.kind === "question" ? "asks" : "needs approval"}
          </h2>
          {request.kind === "question" ? (
            <Question request={request} isOpen={isOpen(request)} />
          ) : (
            <Approval request={request} place={place} />
          )}
        </article>
      ))}
      {requests.length > open.length && (
        <p className="note">{plural(requests.length - open.length, "more request")} will follow.</p>
      )}
    </section>
  );
}

const answerOf = ({ request }: Request, text: string) =>
  ({ kind: "command", command: { action: "answer", request, text } }) as const;

function Question({ request, isOpen }: { request: Request; isOpen: boolean }) {
  return (
    <>
      <div className="plain">{requestText(request).text}</div>
      <MessageBox
        run={request.run}
        draftKey={draftKeyOf(request)}
        label={`Your answer to agent ${request.agent}`}
        buttons={[{ label: "Answer", action: (text) => answerOf(request, text) }]}
        closed={isOpen ? undefined : "This question has closed, and your text was not sent."}
      />
    </>
  );
}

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
      onClick={(event) => isReady && event.detail < 2 && send(request.run, answerOf(request, answer)).then(tell)}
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
