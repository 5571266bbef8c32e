import { placeOf } from "./witness.ts";

/** What a run's agents say, and the judge of what they did. Each kind of run has a crew that extends this one. */
export class Crew {
  /** The arguments that start the run. */
  command = ["run", "1"];
  /** What the run has that only some faults can hit. */
  targets = [];

  constructor({ plan, site, deck, findings }) {
    Object.assign(this, { plan, site, deck, findings });
  }

  /** Makes the project, and returns the run's further settings. */
  prepare(_model) {
    return {};
  }

  /** Returns the request's place. It may say what the reply `leadsTo`, and at which `spots` it can linger for a fault. */
  hear(request) {
    return placeOf(request);
  }

  /** Whether this request to the model must have a span of its own. */
  hasSpan(_request) {
    return true;
  }

  /** The spans that the run's commands and servers found themselves in. */
  spansSeen() {
    return [];
  }

  /** Brings the work to the person. Resolves to whether it is in their files, where `brood diff` must account for it. */
  async bringHome() {
    if (this.plan.isInPool)
      await this.findings.outputOf(this.site.brood("merge", "last"), "brood merge", "wrong files");
    return true;
  }
}
