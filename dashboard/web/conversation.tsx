import { useEffect, useEffectEvent, useLayoutEffect, useRef } from "react";
import { StepView } from "../components/step.tsx";
import { oneLine, plural, sanitize } from "../text.ts";
import { type Address, go, hrefOf } from "./address.ts";
import type { ConversationSheet, RunScreen, StepWindow } from "./api.ts";
import { WINDOWS } from "./step-window.ts";

/** A reader who is this near the end is still following it. */
const NEAR_END_PIXELS = 60;
const TODO_SIGNS = { done: "✓", active: "→", open: "○" };

export interface WindowProps {
  window: StepWindow;
  moveWindow(window: StepWindow): void;
  /** Whether the screen is of that window yet. */
  isCurrent: boolean;
}

interface Props extends WindowProps {
  address: Address;
  screen: RunScreen;
  conversation: ConversationSheet;
}

const isAtEnd = () => innerHeight + scrollY >= document.documentElement.scrollHeight - NEAR_END_PIXELS;
const elementOf = (seq: number) => document.querySelector(`[data-seq="${seq}"]`);

/** It follows the agent until the reader scrolls up, and then holds still. */
export function Conversation({ address, screen, conversation, window, moveWindow, isCurrent }: Props) {
  const { seqs, earlier, later, unread, todos } = conversation;
  const [first = 0, last = 0] = [seqs[0], seqs.at(-1)];
  const isFollowing = window.at === undefined;
  const target = address.step;
  const nearest = target && (seqs.find((seq) => seq >= target) ?? last);
  const isMissing = isCurrent && target === window.at && nearest !== target;
  /** Where a step must be on the screen once its window has come. */
  const anchor = useRef<{ seq: number; top?: number }>(undefined);
  const lastScrollY = useRef(0);

  useLayoutEffect(() => {
    anchor.current = target ? { seq: target } : undefined;
  }, [target]);

  useLayoutEffect(() => {
    // A scroll is heard of only at the next frame, and must not be undone before that.
    const hasLeft = scrollY < lastScrollY.current && !isAtEnd();
    if (isFollowing && !hasLeft) scrollTo({ top: document.documentElement.scrollHeight });
    else if (anchor.current && isCurrent) {
      const { seq, top } = anchor.current;
      if (top === undefined) elementOf(nearest || seq)?.scrollIntoView();
      else scrollBy({ top: (elementOf(seq)?.getBoundingClientRect().top ?? top) - top });
      anchor.current = undefined;
    }
    if (!hasLeft) lastScrollY.current = scrollY;
  });

  const onScroll = useEffectEvent(() => {
    const change = scrollY - lastScrollY.current;
    lastScrollY.current = scrollY;
    if (isFollowing && change < 0 && !isAtEnd()) moveWindow(WINDOWS.from(first));
    if (!isFollowing && change > 0 && isAtEnd() && later === 0 && !address.step) moveWindow(WINDOWS.latest());
  });
  useEffect(() => {
    const listener = () => onScroll();
    addEventListener("scroll", listener);
    return () => removeEventListener("scroll", listener);
  }, []);

  function turn(seq: number, next: StepWindow) {
    anchor.current = { seq, top: elementOf(seq)?.getBoundingClientRect().top };
    moveWindow(next);
  }
  function follow() {
    lastScrollY.current = 0;
    if (address.step) go(hrefOf({ ...address, step: undefined }));
    else moveWindow(WINDOWS.latest());
  }

  return (
    <section aria-label="Conversation" className="live-conversation">
      {earlier > 0 && (
        <button type="button" className="turn" onClick={() => turn(first, WINDOWS.before(first))}>
          {plural(earlier, "earlier step")}
        </button>
      )}
      {/* biome-ignore lint/a11y/useKeyWithClickEvents: it only hears of what its steps' own buttons are given */}
      <ol className="steps" onClick={() => isFollowing && moveWindow(WINDOWS.from(first))}>
        {seqs.map((seq) => {
          const step = screen[`step ${seq}`];
          const live = step?.live && screen.live?.[step.live.from]?.[step.live.key];
          return (
            step && <StepView key={seq} step={step} live={live} isTarget={seq === target} isOpen={seq === target} />
          );
        })}
      </ol>
      {address.trouble && (
        <p className="empty">Only steps with trouble are shown{seqs.length === 0 && ", and it has had none"}.</p>
      )}
      {isMissing && <p className="missing card block">This agent has no step {target}. These are the nearest.</p>}
      {later > 0 && (
        <button type="button" className="turn" onClick={() => turn(last, WINDOWS.after(last))}>
          {plural(later, "later step")}
        </button>
      )}
      {todos.length > 0 && (
        <pre className="plan">
          {todos.map(({ status, text }) => `${TODO_SIGNS[status]} ${oneLine(text)}`).join("\n")}
        </pre>
      )}
      {unread.length > 0 && (
        <p className="unread">
          <b>Sent, and not read yet</b> {sanitize(unread.join("\n\n"))}
        </p>
      )}
      {!isFollowing && (
        <button type="button" className="to-latest" onClick={follow}>
          ↓ Latest
        </button>
      )}
    </section>
  );
}
