import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { expect, test } from "vitest";
import { asker, streaming } from "./asking.ts";

// No hosted server is called in tests, so the official SDKs say what one expects.

const options = (baseURL) => ({ baseURL, maxRetries: 0, logLevel: "off" });
const openai = (baseUrl) => new OpenAI({ ...options(baseUrl), apiKey: "the-key" });
const SDKS = {
  anthropic: (baseUrl, body) =>
    new Anthropic({ ...options(baseUrl), apiKey: null, authToken: "the-key" }).messages.create(body),
  "openai-chat": (baseUrl, body) => openai(baseUrl).chat.completions.create(body),
  "openai-responses": (baseUrl, body) => openai(baseUrl).responses.create(body),
};
/** What says who is calling, or is the business of HTTP itself. */
const INCIDENTAL = /^(x-stainless-|sec-fetch-|accept-(language|encoding)$|user-agent$|connection$)/;

test.each([
  ["anthropic", ""],
  ["anthropic", "/gateway/"],
  ["openai-chat", "/v1"],
  ["openai-chat", "/openai/deployments/a?api-version=1"],
  ["openai-responses", "/v1/"],
])("a request to %s at '%s' has the address and headers that its SDK would send", async (api, path) => {
  const { url, requests } = await streaming(api);
  await asker(api, url + path)({ model: { apiKey: "the-key" } });
  await SDKS[api](url + path, requests[0].body);
  const [own, official] = requests.map(({ url, headers }) => ({
    url,
    ...Object.fromEntries(Object.entries(headers).filter(([name]) => !INCIDENTAL.test(name))),
  }));
  expect(own).toEqual(official);
});
