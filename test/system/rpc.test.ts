import { duplexPair, PassThrough } from "node:stream";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { UsageError } from "../../system/errors.ts";
import { ChannelClosed, dispatch, Peer, readLines } from "../../system/rpc.ts";

function connected(methods) {
  const [near, far] = duplexPair();
  new Peer(far, (method, params) => dispatch(methods, method, params));
  return { peer: new Peer(near, () => {}), far };
}

test("lines arrive whole wherever the bytes are cut, U+2028 included", async () => {
  const line = fc.string({ unit: fc.constantFrom("a", "\u2028", "\r", "日", "👋") });
  await fc.assert(
    fc.property(fc.array(line), fc.integer({ min: 1, max: 9 }), (lines, size) => {
      const stream = new PassThrough();
      const read = [];
      readLines(stream, (text) => read.push(text));
      const bytes = Buffer.from(lines.map((text) => `${text}\n`).join(""));
      for (let at = 0; at < bytes.length; at += size) stream.emit("data", bytes.subarray(at, at + size));
      expect(read).toEqual(lines);
    }),
    { seed: 1 },
  );
});

test("a usage error stays one across the channel, and only an object's own methods are served", async () => {
  const { peer } = connected({ refuse: () => Promise.reject(new UsageError("No")), echo: (params) => params });
  expect(await peer.rpc("echo", { a: 1 })).toEqual({ a: 1 });
  await expect(peer.rpc("refuse")).rejects.toBeInstanceOf(UsageError);
  await expect(peer.rpc("constructor")).rejects.toThrow("no method");
});

test("a line that is not JSON closes the channel and fails what was waiting", async () => {
  const { peer, far } = connected({ wait: () => new Promise(() => {}) });
  const waiting = peer.rpc("wait");
  far.write("stray output\n");
  await expect(waiting).rejects.toBeInstanceOf(ChannelClosed);
});
