const LARGE_HEAP_BYTES = 40 * 2 ** 20;
/** The last spares the cores a compiler that costs a supervisor more than it gains. */
const FLAGS = ["--semi-space-growth-factor=1", "--heap-growing-percent=20", "--no-maglev"];

let observer: { disconnect(): void } | undefined;

/**
 * In a process that stays busy, V8 lets the young generation grow to 128 MB, and the old one to four times what is live.
 * This stops both, but only once the heap is large: after a change of flags, no code can come from the compile cache.
 * It is for Brood's own processes, and not for a program that uses the library.
 */
export function limitHeapGrowth(): void {
  const collections = new PerformanceObserver(checkHeap);
  collections.observe({ type: "gc" });
  observer = collections;
}

/** For a loop that fills the heap with no turn of the event loop between. */
export function checkHeap(): void {
  if (!observer || process.memoryUsage().heapTotal < LARGE_HEAP_BYTES) return;
  observer.disconnect();
  observer = undefined;
  const { setFlagsFromString } = process.getBuiltinModule("node:v8");
  for (const flag of FLAGS) setFlagsFromString(flag);
}
