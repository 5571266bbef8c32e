import { readFile } from "node:fs/promises";
import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { secureHeaders } from "hono/secure-headers";
import { Value } from "typebox/value";
import { Action } from "../../dashboard/web/action.ts";
import { type Filter, KEY_HEADER } from "../../dashboard/web/api.ts";
import type { Runs } from "../../orchestrator/runs/runs.ts";
import { MAX_REQUEST_BYTES } from "../../protocol/control.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { act } from "./act.ts";
import { followRows, openAllRuns } from "./all-runs.ts";
import { changesOf } from "./changes.ts";
import { Feeds } from "./feed.ts";
import type { Guard } from "./guard.ts";
import { Lingering } from "./lingering.ts";
import { type OpenRun, openRun } from "./open-run.ts";
import { followRun } from "./run-screen.ts";
import { search } from "./search.ts";

const [NONE, SELF] = [["'none'"], ["'self'"]];
/** A second wall behind the escaping: an agent's text can run no script, and can make no request. */
const POLICY = {
  defaultSrc: NONE,
  scriptSrc: SELF,
  styleSrc: SELF,
  connectSrc: SELF,
  imgSrc: ["data:"],
  baseUri: NONE,
  formAction: NONE,
  frameAncestors: NONE,
};

const ICON = encodeURIComponent(
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" fill="#3b74e0"><circle cx="8" cy="4" r="3.5"/><circle cx="3" cy="12.5" r="2.5"/><circle cx="13" cy="12.5" r="2.5"/></svg>',
);

const shell = (key?: string) => `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
${key ? `<meta name="${KEY_HEADER}" content="${key}">` : ""}<title>Brood</title>
<link rel="icon" href="data:image/svg+xml,${ICON}"><link rel="stylesheet" href="/page.css">
<script type="module" src="/page.js"></script></head>
<body><div id="page"></div><noscript>This page needs JavaScript. <code>brood report</code> writes one that does not.</noscript></body></html>`;

interface RouteOptions {
  runs: Runs;
  guard: Guard;
  port: number;
  /** Aborts when the server is to stop. */
  stopping: AbortSignal;
  /** Hears of each change to a person's files, which a stop must not cut short. */
  onWork(work: Promise<unknown>): void;
}

export async function createRoutes({ runs, guard, port, stopping, onWork }: RouteOptions): Promise<Hono> {
  const asset = (name: string) => readFile(new URL(`web/${name}`, import.meta.url), "utf8");
  const [script, style] = await Promise.all([asset("page.js"), asset("page.css")]);
  const allRuns = new Lingering((_, closed) => openAllRuns(runs, closed));
  const openRuns = new Lingering((id, closed) => openRun(runs, id, closed));
  const feeds = new Feeds();
  const withRun = async <Result>(c: Context, work: (run: OpenRun) => Promise<Result>) =>
    openRuns.use(await runs.find(c.req.param("run")), work);
  const tooLarge = (c: Context) => c.text("That is over 16 MB. Put the bulk in a file, and name that file.", 413);

  return new Hono()
    .use(secureHeaders({ contentSecurityPolicy: POLICY, strictTransportSecurity: false, xFrameOptions: "DENY" }))
    .use(guard.checkAddress, guard.checkVisitor(port), (c, next) => {
      c.header("Cache-Control", "no-store");
      return next();
    })
    .use("/api/*", guard.checkKey)
    .get("/api/runs", (c) =>
      feeds.send(c, (signal) => allRuns.follow("", (latest) => followRows(latest, filterOf(c), signal))),
    )
    .get("/api/runs/:run", (c) =>
      feeds.send(c, async function* (signal) {
        yield* openRuns.follow(await runs.find(c.req.param("run")), (run) => followRun(run, runRequestOf(c), signal));
      }),
    )
    .get("/api/runs/:run/changes", async (c) => c.json(await withRun(c, (run) => changesOf(run, c.req.query("agent")))))
    .get("/api/runs/:run/search", async (c) =>
      c.json(await withRun(c, (run) => search(run, filterOf(c), c.req.raw.signal))),
    )
    .post("/api/runs/:run", bodyLimit({ maxSize: MAX_REQUEST_BYTES, onError: tooLarge }), async (c) => {
      const action = await c.req.json().catch(() => undefined);
      if (!Value.Check(Action, action)) throw new UsageError("That is no action which this page knows.");
      const work = withRun(c, (run) => act(run, action, stopping));
      if (action.kind !== "suspend") onWork(work);
      return c.text(await work);
    })
    .all("/api/*", (c) => c.notFound())
    .get("/page.js", (c) => c.body(script, 200, { "Content-Type": "text/javascript; charset=utf-8" }))
    .get("/page.css", (c) => c.body(style, 200, { "Content-Type": "text/css; charset=utf-8" }))
    .get("/runs/:run/*", (c, next) => {
      // The journal is read while the browser loads the page, whose feed then tells of any error.
      withRun(c, async () => {}).catch(() => {});
      return next();
    })
    .get("*", (c) => c.html(shell(guard.keyFor(c))))
    .onError((error, c) => c.text(messageOf(error), error instanceof UsageError ? 400 : 500));
}

const filterOf = (c: Context): Filter => ({ q: c.req.query("q"), trouble: c.req.query("trouble") !== undefined });

function runRequestOf(c: Context) {
  const { agent, at, before, after } = c.req.query();
  const filter = filterOf(c);
  if (agent === undefined) return { agents: filter };
  const window = { at: Number(at) || undefined, before: Number(before) || 0, after: Number(after) || 0 };
  return { agents: filter, conversation: { agent, ...window, trouble: filter.trouble } };
}
