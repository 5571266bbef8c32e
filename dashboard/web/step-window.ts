import { useCallback, useState } from "react";
import type { Address } from "./address.ts";
import { MAX_STEPS, type StepWindow } from "./api.ts";

const PAGE = 50;

export const WINDOWS = {
  /** It moves on with the agent. */
  latest: (): StepWindow => ({ before: PAGE, after: 0 }),
  /** It holds still, and grows at its end. */
  from: (at: number): StepWindow => ({ at, before: 0, after: MAX_STEPS }),
  around: (at: number): StepWindow => ({ at, before: PAGE / 5, after: PAGE }),
  before: (at: number): StepWindow => ({ at, before: PAGE, after: MAX_STEPS - PAGE }),
  after: (at: number): StepWindow => ({ at, before: MAX_STEPS - PAGE, after: PAGE }),
};

/** Which steps of a conversation the page has. Their number is bounded, however long the conversation grows. */
export function useStepWindow({ agent, step, trouble }: Address): [StepWindow, (window: StepWindow) => void] {
  const key = [agent, step, trouble].join();
  const [moved, setMoved] = useState<{ key: string; window: StepWindow }>();
  if (moved && moved.key !== key) setMoved(undefined);
  const move = useCallback((window: StepWindow) => setMoved({ key, window }), [key]);
  return [moved?.key === key ? moved.window : step ? WINDOWS.around(step) : WINDOWS.latest(), move];
}
