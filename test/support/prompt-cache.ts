import { hash } from "node:crypto";

// A prompt cache as Anthropic documents its own, for the bodies of its API. A token is four bytes of JSON.

const LOOKBACK = 20;
const MAX_MARKS = 4;
const MIN_TOKENS = 1024;
/** An hour, in lives of five minutes. */
const LONG_LIFE = 12;

/** A request's blocks in the cache's order, each with the hash and the size of the prefix that it ends. */
export function prefixesOf({ model, tools = [], system = [], messages, thinking, output_config, cache_control }) {
  const listed = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : content);
  const blocks = [
    ...[...tools, ...listed(system)].map((block) => ({ block })),
    ...messages.flatMap(({ role, content }) =>
      listed(content).map((block) => ({ block, under: [role, thinking, output_config] })),
    ),
  ];
  let last = { key: model, end: 0, position: 0, type: "" };
  return blocks.map(({ block: { cache_control: mark, ...block }, under }, at) => {
    const text = JSON.stringify(block);
    const tokens = Math.ceil(Buffer.byteLength(text) / 4);
    // A run of calls, or of their results, is one position.
    const isRun = block.type === last.type && /^tool_/.test(block.type);
    last = {
      key: hash("sha1", JSON.stringify([last.key, under, text])),
      tokens,
      end: last.end + tokens,
      position: last.position + Number(!isRun),
      type: block.type,
      mark: mark ?? (at === blocks.length - 1 ? cache_control : undefined),
    };
    return last;
  });
}

/** `ttlMs` stands for five minutes. */
export function promptCache(ttlMs) {
  const entries = new Map();

  /** Counts a request that has just come. What it writes can be read once `begin` is called, as its response begins. */
  return function receive(body, now = performance.now()) {
    const prefixes = prefixesOf(body);
    if (prefixes.filter(({ mark }) => mark).length > MAX_MARKS) throw new Error("a request may have four cache marks");
    const marks = prefixes.filter(({ mark, end }) => mark && end >= MIN_TOKENS);
    const isInReach = ({ end, position }) =>
      marks.some((mark) => end <= mark.end && mark.position - position < LOOKBACK);
    const hit = prefixes.findLast((prefix) => entries.get(prefix.key)?.until > now && isInReach(prefix));
    const keep = (key, lifeMs) =>
      entries.set(key, { lifeMs, until: Math.max(now + lifeMs, entries.get(key)?.until ?? 0) });
    if (hit) keep(hit.key, entries.get(hit.key).lifeMs);

    const cachedInput = hit?.end ?? 0;
    const writtenUpTo = (mark) => Math.max(0, (mark?.end ?? 0) - cachedInput);
    return {
      input: prefixes.at(-1).end,
      cachedInput,
      cacheWrite: writtenUpTo(marks.at(-1)),
      /** The part of `cacheWrite` that is kept for an hour. */
      longWrite: writtenUpTo(marks.findLast(({ mark }) => mark.ttl === "1h")),
      begin() {
        for (const { key, mark } of marks) keep(key, mark.ttl === "1h" ? LONG_LIFE * ttlMs : ttlMs);
      },
    };
  };
}
