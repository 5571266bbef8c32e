import { delimiter, join } from "node:path";
import { LEAVES, TreeCrew } from "./tree.ts";

const PROGRAMS = join(import.meta.dirname, "../../../node_modules/.bin");
/** Over one turn. With less, Pi would summarise its latest reply too, by which the model finds its place. */
const KEPT_TOKENS = 200;
const FIRST_TURN_TO_COMPACT = 3;

/** The tree, in which the two agents that have no children are the real Pi. */
export class PiCrew extends TreeCrew {
  prepare(model) {
    const { site } = this;
    const scripted = { api: "anthropic-messages", baseUrl: model.url, apiKey: "none", models: [{ id: "model" }] };
    const own = { retry: { baseDelayMs: 5, maxRetries: 1 }, compaction: { keepRecentTokens: KEPT_TOKENS } };
    site.put("../.pi/agent/models.json", JSON.stringify({ providers: { scripted } }));
    site.put("../.pi/agent/settings.json", JSON.stringify(own));
    Object.assign(site.env, { PI_OFFLINE: "1", PATH: `${PROGRAMS}${delimiter}${site.env.PATH}` });
    return {
      ...super.prepare(),
      runtimes: { pi: { protocol: "pi", command: ["pi", "--model", "scripted/model"] } },
      agents: { pi: { description: "Runs on Pi", prompt: "You run on Pi.", runtime: "pi" } },
    };
  }

  hear(request) {
    const place = super.hear(request);
    return LEAVES.includes(place.agent) ? { ...place, isTooShort: place.turn < FIRST_TURN_TO_COMPACT } : place;
  }

  /** Pi may make two requests for one compaction, and tells only of the compaction. */
  hasSpan({ system }) {
    return !system.includes("context summarization assistant");
  }

  delegation(child, options) {
    return super.delegation(child, LEAVES.includes(child) ? { ...options, agent: "pi" } : options);
  }
}
