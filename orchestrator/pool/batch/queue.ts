/** Batches are tended on a task queue of their own, so that this takes no slot from a run and waits for none. */
export const batchQueueOf = (queue: string) => `${queue}/batches`;
