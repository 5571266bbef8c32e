import { type ReactNode, useEffect, useRef } from "react";
import { sanitize } from "../text.ts";
import type { FeedState } from "./use-feed.ts";

interface Props {
  feed: FeedState<unknown>;
  title?: string;
  /** How many things wait for a person. It shows in the tab's title. */
  waiting?: number;
  trail?: ReactNode;
  children?: ReactNode;
}

/** What every screen has: the way back, and whether what it shows is current. */
export function Frame({ feed: { error, lost, screen }, title, waiting, trail, children }: Props) {
  const main = useRef<HTMLElement>(null);
  const focused = useRef<Element>(null);
  useEffect(() => {
    // The link or button that had the focus has gone, and a keyboard would otherwise be nowhere.
    if (focused.current?.isConnected === false && document.activeElement === document.body)
      main.current?.focus({ preventScroll: true });
  });

  return (
    <>
      <title>{`${lost ? "Offline · " : waiting ? `(${waiting}) ` : ""}${title ? `${title} · ` : ""}Brood`}</title>
      <header className="top">
        <button type="button" className="skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <nav aria-label="Where you are">
          <a href="/" className="home">
            Brood
          </a>
          {trail}
        </nav>
        <div role="alert">{lost && <Lost {...lost} hasScreen={screen !== undefined} />}</div>
      </header>
      <main
        ref={main}
        onFocus={({ target }) => {
          focused.current = target;
        }}
        tabIndex={-1}
        className={lost ? "page stale" : "page"}
      >
        {error ? (
          <div className="empty">
            <h1>This cannot be shown</h1>
            <p>{sanitize(error)}</p>
            <a href="/">All runs</a>
          </div>
        ) : (
          (children ?? <Loading />)
        )}
      </main>
    </>
  );
}

export const Loading = () => <p className="empty loading">Loading…</p>;

function Lost({ since, needsToken, hasScreen }: { since: number; needsToken: boolean; hasScreen: boolean }) {
  return (
    <p className="lost">
      <b>Not connected.</b> {hasScreen && `This is how things stood at ${new Date(since).toLocaleTimeString()}. `}
      {needsToken ? (
        <>
          <code>brood web</code> has a new token. Open the address that it printed, and this tab comes back too.
        </>
      ) : (
        "Trying again…"
      )}
    </p>
  );
}
