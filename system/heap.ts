import { PerformanceObserver } from "node:perf_hooks";

const LARGE_HEAP_BYTES = 56 * 2 ** 20;

/**
 * In a process that stays busy, V8 lets the young generation grow to 128 MB, and the old one to four times what is live.
 * This stops both, but only once the heap is large: after a change of flags, no code can come from the compile cache.
 */
export function limitHeapGrowth(): void {
  const observer = new PerformanceObserver(() => {
    if (process.memoryUsage().heapTotal < LARGE_HEAP_BYTES) return;
    observer.disconnect();
    const { setFlagsFromString } = process.getBuiltinModule("node:v8");
    for (const flag of ["--semi-space-growth-factor=1", "--heap-growing-percent=30"]) setFlagsFromString(flag);
  });
  observer.observe({ type: "gc" });
}
