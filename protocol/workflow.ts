/** The default export of a module that `--workflow` names. What it returns is the run's answer: text, or else JSON. */
export type Workflow = (run: { task: string; delegate(step: WorkflowStep): Promise<WorkflowStepResult> }) => unknown;

export interface WorkflowStep {
  /** Names this step. On a resume, a key that has been used gets its agent back. */
  key: string;
  task: string;
  /** Default: the run's `--agent`, or `general`. */
  agent?: string;
  isolation?: "worktree";
  /** A JSON Schema that the answer must fit. */
  schema?: Record<string, unknown>;
  /** Names it for a person, in place of its key. */
  label?: string;
  /** A folder of the project, from the run's. */
  cwd?: string;
  model?: string;
  /** For it and all below it. Past that it fails with the cause `budget`. */
  maxTokens?: number;
  /** These two have no effect here, and the run says so: not awaiting a step is the background, and there is no conversation to fork. */
  background?: boolean;
  context?: "fresh" | "fork";
}

/** `delegate` rejects when its step does not succeed, with an `Error` that has these fields too. */
export interface WorkflowStepResult {
  status: "succeeded" | "failed" | "aborted";
  /** The answer, or in an error what went wrong. */
  result: string;
  /** What it had answered before a late message made it answer again, oldest first. */
  earlierAnswers?: string[];
  /** Its earlier answers that a Stop hook or `verify` turned down, oldest first. */
  refusedAnswers?: string[];
  /** The agent's id. */
  agent: string;
  cause?: string;
  /** Where the work of an isolated agent is, if it changed anything. */
  branch?: string;
}
