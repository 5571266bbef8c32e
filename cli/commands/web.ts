import { once } from "node:events";
import { exitAfter, STOP_SIGNALS } from "../exit.ts";
import { printRegardless, tell, warn } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { openService } from "../service.ts";
import { catchSignals } from "../signals.ts";
import { servePage } from "../web/server.ts";

export async function web(invocation: Invocation<{ port?: number; host?: string }>) {
  const { options } = invocation;
  const page = await servePage(openService(invocation), options);
  const stopped = Promise.race(STOP_SIGNALS.map((signal) => once(process, signal).then(() => signal)));
  catchSignals(); // A second Ctrl-C does not wait for a merge.
  await printRegardless(page.address);
  if (!page.isLoopback)
    warn("Other machines can reach this page, and its traffic is not encrypted. A tunnel such as `ssh -L` is safer.");
  tell("Whoever has this address can read and control your runs. Ctrl-C stops the page, and no run.");
  const signal = await stopped;
  await page.close();
  return exitAfter(signal);
}
