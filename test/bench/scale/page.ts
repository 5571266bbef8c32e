import { setTimeout as sleep } from "node:timers/promises";
import { launchBrowser } from "../../support/browser.ts";
import { range, withMachine } from "./machine.ts";
import { streamAgents } from "./screens.ts";

/** With the events around them, this many turns make 500 for each agent. */
const TURNS = 124;
const EVENTS = 20;
/** No multiple of the server's tick, so that events fall at every point of one. */
const BETWEEN_EVENTS_MS = 337;
/** By then the engine has compiled what it runs, and a conversation's window has turned over in part. */
const WARM_MS = 10_000;
const MB = 2 ** 20;

const LIMITS = { "usable, ms": 2000, "an event shows, median, ms": 300, "at worst, ms": 300, "heap, growth, MB": 5 };

export const page = {
  title: "streaming agents of 500 events each",
  sizes: [200],
  limits: Object.fromEntries(
    ["tree", "agent"].flatMap((screen) => Object.entries(LIMITS).map(([name, limit]) => [`${screen}: ${name}`, limit])),
  ),
  measure: (size, { minutes }) =>
    withMachine({ minutes: 2 * minutes }, async (machine) => {
      const { journal, stop } = await streamAgents(machine, size, TURNS);
      const browser = await launchBrowser();
      const screens = {
        tree: { path: "", ready: `tr[data-agent="1.${size}"]` },
        agent: { path: "/agents/1.1", ready: ".streaming .markdown" },
      };
      try {
        const figures = {};
        for (const [name, screen] of Object.entries(screens))
          for (const [figure, value] of Object.entries(await measure({ machine, browser, journal, minutes }, screen)))
            figures[`${name}: ${figure}`] = value;
        return figures;
      } finally {
        await browser.close();
        await stop();
      }
    }),
};

/** Each screen has a new server, which has yet to read the run, and a new browser profile. */
async function measure({ machine, browser, journal, minutes }, { path, ready }) {
  const server = machine.start(["web", "--port", "0"]);
  const [address] = await server.printed(/^http\S+(?=\n)/);
  const tab = await browser.newPage();
  const opened = performance.now();
  await tab.goto(address.replace("/?", `/runs/${journal.writer.id}${path}?`));
  await tab.evaluate(painted, { selector: ready });
  const usableMs = performance.now() - opened;

  const delays = await timeEvents(tab, journal);
  await sleep(WARM_MS);
  const tools = await tab.context().newCDPSession(tab);
  const [before, serverBefore] = [await memoryOf(tools), server.soFar()];
  await sleep(minutes * 60_000);
  const [after, serverAfter] = [await memoryOf(tools), server.soFar()];
  await tab.close();
  server.kill("SIGINT");
  const { peakMb } = await server.ended(130);
  return {
    "usable, ms": usableMs,
    "an event shows, median, ms": delays[EVENTS / 2],
    "at worst, ms": delays.at(-1),
    [`heap after ${minutes} min, MB`]: after,
    "heap, growth, MB": after - before,
    "server, % of a core": (100 * (serverAfter.cpuMs - serverBefore.cpuMs)) / (serverAfter.ms - serverBefore.ms),
    "server, peak MB": peakMb,
  };
}

/** From recording an event to the frame after it is in the page. Both screens show an agent's list of things to do. */
async function timeEvents(tab, { writer }) {
  const delays = [];
  for (const index of range(EVENTS)) {
    const text = `Item ${index} of ${Date.now()}`;
    const shown = tab.evaluate(painted, { selector: '.plan, tr[data-agent="1.1"]', text });
    await sleep(BETWEEN_EVENTS_MS);
    const recordedAt = Date.now();
    writer.record({ type: "todo.updated", agent: "1.1", items: [{ text, status: "active" }] });
    delays.push((await shown) - recordedAt);
  }
  return delays.sort((a, b) => a - b);
}

/** Runs in the page. */
async function painted({ selector, text = "" }) {
  const changed = () =>
    new Promise((resolve) => {
      const observer = new MutationObserver(() => resolve(observer.disconnect()));
      observer.observe(document, { subtree: true, childList: true, characterData: true });
    });
  while (!document.querySelector(selector)?.textContent.includes(text)) await changed();
  // A frame is drawn after its callbacks, and before the next task.
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return Date.now();
}

/** What a full collection leaves, of the scripts' heap and of the one that has the document. */
async function memoryOf(tools) {
  await tools.send("HeapProfiler.collectGarbage");
  const { usedSize, embedderHeapUsedSize } = await tools.send("Runtime.getHeapUsage");
  return (usedSize + embedderHeapUsedSize) / MB;
}
