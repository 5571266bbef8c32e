import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import type { OAuthSettings } from "../../protocol/mcp-server.ts";
import { tell } from "../output/print.ts";

const WAIT_MINUTES = 5;
/** By the name in an address: what to listen on. */
const LOOPBACK = new Map([
  ["localhost", "127.0.0.1"],
  ["127.0.0.1", "127.0.0.1"],
  ["[::1]", "::1"],
]);

/** Where the browser comes back to. One on another machine cannot, so its address may be pasted instead. */
export async function openCallback({ callbackPort, callbackUrl }: OAuthSettings, state: string) {
  // A client that was registered for Claude Code has `localhost` with its port.
  const written = callbackUrl ?? `http://${callbackPort ? "localhost" : "127.0.0.1"}/callback`;
  const url = URL.parse(written);
  const host = url?.protocol === "http:" && LOOPBACK.get(url.hostname);
  if (!url || !host) throw new Error("oauth.callbackUrl must start with http:// and localhost, 127.0.0.1 or [::1].");

  const arrival = Promise.withResolvers<URLSearchParams>();
  /** Any page can send the browser here, so only an answer with this login's state counts. */
  const accept = (address: string) => {
    const answer = URL.parse(address.trim(), url.href)?.searchParams;
    if (answer?.get("state") !== state) return false;
    arrival.resolve(answer);
    return true;
  };
  const server = createServer((request, response) => {
    const isOurs = accept(request.url ?? "");
    response.writeHead(isOurs ? 200 : 400, { "content-type": "text/plain", connection: "close" });
    response.end(isOurs ? "Go back to the terminal, where Brood says how it went." : "This is not Brood's login.");
  });
  await once(server.listen(Number(url.port || callbackPort || 0), host), "listening");
  const hasPort = url.port !== "";
  url.port = String((server.address() as AddressInfo).port);

  return {
    url: hasPort ? written : url.href,
    async answer(): Promise<URLSearchParams> {
      const late = new Error(`No answer came in ${WAIT_MINUTES} minutes.`);
      const timer = setTimeout(() => arrival.reject(late), WAIT_MINUTES * 60_000);
      const lines = createInterface({ input: process.stdin }).on("line", (line) => {
        if (line.trim() && !accept(line)) tell(`That is not the address. It starts with ${url.href}?`);
      });
      try {
        return await arrival.promise;
      } finally {
        clearTimeout(timer);
        lines.close();
      }
    },
    close: () => void server.close(),
  };
}
