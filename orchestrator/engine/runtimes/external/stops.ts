export const GO_ON = "Go on with your task from where you stopped.";

const STOPPED = {
  interrupt: "A person interrupted you.",
  hold: "You were stopped for a while. Check what a call with no result has done before you run it again.",
};

/** Why Brood stops a prompt that has nothing wrong with it. A hold is for a pause or a budget. */
export type StopReason = keyof typeof STOPPED;

/** For the program's next prompt. `hasOrders` says that a message tells it what to do. */
export const describeStop = (reason: StopReason, hasOrders: boolean) =>
  hasOrders ? STOPPED[reason] : `${STOPPED[reason]} ${GO_ON}`;
