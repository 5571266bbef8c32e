import type { RunWriter } from "../../store/run-writer.ts";

export async function placeOnMachine(
  _writer: RunWriter,
  _checkout: object,
  _more: { mark: string; env: NodeJS.ProcessEnv },
) {
  return {};
}
