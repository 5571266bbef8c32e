import type { IncomingMessage } from "node:http";
import { Countdown } from "../../../system/countdown.ts";
import { messageOf } from "../../../system/errors.ts";
import { decompressed, REDIRECTS, sendOnce } from "../../../system/http.ts";
import type { CallContext } from "../tool.ts";
import { unlessAborted } from "../unless-aborted.ts";
import { addressesOf, checkSandbox, parseUrl, questionOn } from "./destination.ts";

export const MAX_PAGE_MB = 5;
const MAX_PAGE_BYTES = MAX_PAGE_MB * 1024 * 1024;
const MAX_REDIRECTS = 10;
const MAX_SECONDS = 30;
const HEADERS = { "user-agent": "Brood", accept: "text/markdown, text/html;q=0.9, */*;q=0.8" };

export interface Download {
  /** Where the redirects led. */
  url: URL;
  response: IncomingMessage;
  bytes: Buffer;
  isCut: boolean;
}

/** Gets a page, with every hop judged before it is asked for. The time that a person takes to answer does not count. */
export async function download(first: URL, call: CallContext): Promise<Download> {
  const over = new AbortController();
  const signal = AbortSignal.any([call.signal, over.signal]);
  let isWaiting = false;
  const expire = () => over.abort(new Error(`The page did not come in ${MAX_SECONDS} seconds.`));
  const clock = new Countdown(MAX_SECONDS * 1000, expire, () => !isWaiting);
  const waitFor = <Answer>(answer: Promise<Answer>) => {
    isWaiting = true;
    return answer.finally(() => {
      isWaiting = false;
    });
  };
  const approved = new Set<string>();

  async function get(url: URL): Promise<IncomingMessage> {
    // Before the name is resolved, since that too tells it to others.
    checkSandbox(url, call.hosts);
    const addresses = await unlessAborted(addressesOf(url), signal);
    const question = questionOn(
      url,
      addresses.map(({ address }) => address),
      call,
    );
    if (question && !approved.has(url.host + question)) {
      if (!(await waitFor(call.approve(`fetch ${url}\n${question}`))))
        throw new Error(`This call needs a person's approval, and was denied. ${question}`);
      approved.add(url.host + question);
    }
    return unlessAborted(sendOnce({ url, headers: HEADERS, addresses, signal }), signal);
  }

  let url = first;
  try {
    for (let redirects = 0; ; redirects++) {
      const response = await get(url);
      const { location } = response.headers;
      if (!location || ![303, ...REDIRECTS].includes(response.statusCode ?? 0))
        return { url, response, ...(await unlessAborted(bodyOf(response), signal)) };
      response.destroy();
      if (redirects === MAX_REDIRECTS) throw new Error(`There are over ${MAX_REDIRECTS} redirects.`);
      // Node reads a header as Latin-1, and servers send this one as UTF-8.
      url = parseUrl(Buffer.from(location, "latin1").toString(), {}, url);
      url = parseUrl(String((await waitFor(call.admit({ url: url.href }))).url), {});
    }
  } catch (error) {
    const cause = signal.aborted ? signal.reason : error;
    const reason = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
    throw new Error(`${first}${url === first ? "" : `, which redirects to ${url},`} was not fetched. ${reason}`);
  } finally {
    clock.stop();
    over.abort();
  }
}

async function bodyOf(response: IncomingMessage): Promise<Pick<Download, "bytes" | "isCut">> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of await decompressed(response)) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_PAGE_BYTES) break;
    }
  } catch (error) {
    throw new Error(`The server's answer broke off or is damaged (${messageOf(error)}).`);
  }
  return { bytes: Buffer.concat(chunks, Math.min(size, MAX_PAGE_BYTES)), isCut: size > MAX_PAGE_BYTES };
}
