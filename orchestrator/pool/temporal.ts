import type { Client } from "@temporalio/client";
import { loadClientConnectConfig } from "@temporalio/envconfig";
import { messageOf, UsageError } from "../../system/errors.ts";
import type { PoolSettings } from "../settings/pool.ts";
import { loadTemporalClient } from "./peers.ts";

const CONNECT_MS = 4000;
const CALL_MS = 5000;

type Reach = { settings: PoolSettings; env: NodeJS.ProcessEnv };

/** The address is the pool's. The namespace, TLS and the API key come from Temporal's own variables and profile. */
export function connectionOf({ settings, env }: Reach) {
  const overrideEnvVars = env as Record<string, string>;
  const { connectionOptions, namespace = "default" } = loadClientConnectConfig({ overrideEnvVars });
  return { options: { ...connectionOptions, address: settings.temporal }, namespace };
}

export interface Temporal {
  /** Gives `work` a few seconds, and names the server if it fails. */
  call<Result>(work: (client: Client) => Promise<Result>): Promise<Result>;
  close(): Promise<void>;
}

/** Throws an error of Temporal's as one that names the server. */
export const explainFor =
  ({ settings }: Reach) =>
  (error: unknown): never => {
    if (error instanceof UsageError) throw error;
    const { cause } = error as { cause?: { details?: string } };
    const reason = cause?.details ?? (error as { details?: string }).details ?? messageOf(error);
    throw new UsageError(`The pool's Temporal server at ${settings.temporal} cannot be used: ${reason}`, {
      cause: error,
    });
  };

/** Resolves once the server has answered for the namespace. */
export async function connectTemporal(reach: Reach): Promise<Temporal> {
  const { Client, Connection } = await loadTemporalClient();
  const explain = explainFor(reach);
  try {
    const { options, namespace } = connectionOf(reach);
    const connection = await Connection.connect({ ...options, connectTimeout: CONNECT_MS });
    const client = new Client({ connection, namespace });
    const temporal: Temporal = {
      call: (work) => connection.withDeadline(Date.now() + CALL_MS, () => work(client)).catch(explain),
      close: () => connection.close(),
    };
    await temporal
      .call(({ workflowService }) => workflowService.describeNamespace({ namespace }))
      .catch((error) => temporal.close().then(() => Promise.reject(error)));
    return temporal;
  } catch (error) {
    return explain(error);
  }
}

export async function withTemporal<Result>(reach: Reach, work: (temporal: Temporal) => Promise<Result>) {
  const temporal = await connectTemporal(reach);
  return work(temporal).finally(() => temporal.close());
}
