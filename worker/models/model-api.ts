import type { ReplyDraft } from "./draft.ts";
import type { Exchange } from "./exchange.ts";
import type { ModelRequest } from "./request.ts";

/**
 * One API's part in a request: send it through the exchange, and write what comes back into the draft. The reply is
 * whole only if the draft has been given an `ending`. What it can explain, it throws as `Failed`.
 */
export type ModelApi = (request: ModelRequest, draft: ReplyDraft, exchange: Exchange) => Promise<void>;
