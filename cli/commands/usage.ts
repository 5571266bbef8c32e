import type { Invocation } from "../program.ts";
import { openService } from "../service.ts";

export function usage({ cwd, options }: Invocation<{ by: string }>) {
  return openService(cwd).usage(options);
}
