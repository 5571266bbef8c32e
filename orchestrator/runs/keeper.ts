/** Keeps what a conversation's lead leaves running, from one start of its run to the next. */
export class Keeper {
  /** Called when a job's end has been recorded while the run was not live. */
  onJobEnd?: () => void;

  /** The end of each kept job's output, by the job's id. */
  get jobOutput(): Record<string, string> {
    return {};
  }

  /** For when no start is live: stops it all, and resolves to the commands that were still running. It can be used again. */
  async release(): Promise<string[]> {
    return [];
  }
}
