import { Readable } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { textOf } from "../../../protocol/conversation.ts";
import { API_NAMES } from "../../support/model.ts";
import { chunk, frames, HELLO, serve } from "./asking.ts";

const MINUTE = 60_000;
const MEGABYTE = "x".repeat(1024 * 1024);

/** A request whose server and clock are both in the test's hands. */
async function held(limits, api = "openai-chat") {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  onTestFinished(() => void vi.useRealTimers());
  const arrival = Promise.withResolvers();
  const { ask, requests } = await serve(arrival.resolve, { api });
  const outcome = ask(limits);
  const response = await arrival.promise;
  const sendAndWait = async (text, ms) => {
    if (text) await new Promise((resolve) => response.write(text, resolve));
    for (let turns = 0; turns < 3; turns++) await new Promise(setImmediate);
    await vi.advanceTimersByTimeAsync(ms);
  };
  return { outcome, response, sendAndWait, closed: requests[0].closed };
}

test.each(API_NAMES)("%s: no clock but the settings' ends a wait for the first byte", async (api) => {
  const { outcome, sendAndWait, closed } = await held({ silenceMs: 30 * MINUTE, progressMs: MINUTE }, api);
  await sendAndWait("", 31 * MINUTE);
  expect((await outcome).failure).toEqual({ cause: "stall", message: expect.stringContaining("nothing for 1800s") });
  await closed;
});

test("pings hold off the silence clock, and content the progress clock", async () => {
  const { outcome, response, sendAndWait } = await held({ silenceMs: 2 * MINUTE, progressMs: 5 * MINUTE });
  for (let round = 0; round < 3; round++) {
    await sendAndWait(frames(chunk({ reasoning: "Hm" })), MINUTE);
    for (let pings = 0; pings < 3; pings++) await sendAndWait(": ping\n\n", MINUTE);
  }
  response.end(HELLO);
  expect(textOf((await outcome).reply)).toBe("Hello");
});

test("empty chunks are no progress", async () => {
  const { outcome, sendAndWait, closed } = await held({ silenceMs: 2 * MINUTE, progressMs: 3 * MINUTE });
  for (let pings = 0; pings < 3; pings++) await sendAndWait(frames(chunk({ content: "" })), 1.1 * MINUTE);
  expect((await outcome).failure).toEqual({ cause: "stall", message: expect.stringContaining("no content for 180s") });
  await closed;
});

function* endless(first, rest) {
  yield first;
  while (true) yield rest;
}

test.each([
  ["openai-chat", "many events", "", frames(chunk({ content: MEGABYTE }))],
  ...API_NAMES.map((api) => [api, "one event", 'event: text\ndata: {"text":"', MEGABYTE]),
])("%s: an endless reply in %s is too long, and is hung up on", async (api, _, first, rest) => {
  const { ask, requests } = await serve((response) => Readable.from(endless(first, rest)).pipe(response), { api });
  expect((await ask()).failure).toEqual({ cause: "length", message: expect.stringContaining("16 MB") });
  await requests[0].closed;
});

test("a reply just under the limit is whole", async () => {
  const { ask } = await serve((response) => response.end(frames(chunk({ content: MEGABYTE.repeat(15) }, "stop"))));
  expect(textOf((await ask()).reply)).toHaveLength(15 * MEGABYTE.length);
});

test.each([
  ["never ends", (response) => Readable.from(endless("Bad ", MEGABYTE)).pipe(response)],
  ["never comes", (response) => response.flushHeaders()],
  ["breaks off", (response) => response.write("Bad", () => response.destroy())],
])("an error whose body %s keeps its status", async (_, send) => {
  const { ask, requests } = await serve((response) => send(response.writeHead(401)));
  expect((await ask()).failure).toEqual({ cause: "auth", message: expect.stringMatching(/^401 /) });
  await requests[0].closed;
});

test.each([
  ["<html>Welcome</html>", "server", "baseUrl"],
  ['{"error":{"message":"Insufficient balance"}}', "quota", "Insufficient balance"],
  ["", "network", "cut short"],
])("a 200 with the body %j is a failure of the kind %s", async (body, cause, words) => {
  const { ask } = await serve((response) => response.end(body));
  expect((await ask()).failure).toEqual({ cause, message: expect.stringContaining(words) });
});
