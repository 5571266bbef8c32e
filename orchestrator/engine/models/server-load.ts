import type { Model } from "../../../protocol/assignment.ts";
import { steadyNow } from "../../../system/clock.ts";

/** A request that got its grant this much later than another may still have reached the server first. */
const OVERTAKING_MS = 5000;
/** Replies in a row after which a server is tried with one more request at a time. */
const REPLIES_TO_RAISE = 20;

interface OpenRequest {
  agent: string;
  server: ServerState;
  startedAt: number;
  /** Until when another request counts as ahead of it. Absent at a hosted server, which has no such queue. */
  aheadUntil?: number;
  queueMovedAt?: number;
  hasBegun?: boolean;
  /** The most requests that were open at its server during its life, itself included. */
  crowd: number;
}

interface ServerState {
  open: Map<string, OpenRequest>;
  limit: number;
  replies: number;
}

/** The requests that this run has open at each server: how many may be, and which of them wait for others. */
export class ServerLoad {
  readonly #servers = new Map<string, ServerState>();
  readonly #open = new Map<string, OpenRequest>();

  hasRoom(model: Model): boolean {
    const { open, limit } = this.#serverOf(model);
    return open.size < limit;
  }

  open(span: string, agent: string, model: Model, silenceMs: number | null): void {
    const server = this.#serverOf(model);
    const startedAt = steadyNow();
    const aheadUntil = model.isHosted ? undefined : startedAt + Math.min(silenceMs ?? 0, OVERTAKING_MS);
    const request = { agent, server, startedAt, aheadUntil, crowd: 0 };
    for (const requests of [server.open, this.#open]) requests.set(span, request);
    for (const each of server.open.values()) each.crowd = Math.max(each.crowd, server.open.size);
  }

  close(span: string): void {
    this.#open.get(span)?.server.open.delete(span);
    this.#open.delete(span);
  }

  /** The server has worked on this request. Returns those that may be waiting behind it. */
  noteProgress(span: string): { span: string; agent: string }[] {
    const request = this.#open.get(span);
    if (!request) return [];
    request.hasBegun = true;
    const behind = [...request.server.open].filter(
      ([, { hasBegun, aheadUntil = 0 }]) => !hasBegun && request.startedAt <= aheadUntil,
    );
    for (const [, each] of behind) each.queueMovedAt = steadyNow();
    return behind.map(([span, { agent }]) => ({ span, agent }));
  }

  msSinceQueueMoved(span: string): number | null {
    const movedAt = this.#open.get(span)?.queueMovedAt;
    return movedAt === undefined ? null : steadyNow() - movedAt;
  }

  noteReply(span: string): void {
    const server = this.#open.get(span)?.server;
    if (server && ++server.replies % REPLIES_TO_RAISE === 0) server.limit++;
  }

  /** Halves the requests at a time. Returns false when this one was alone, so that others cannot be the cause. */
  noteFullCache(span: string): boolean {
    const request = this.#open.get(span);
    if (!request || request.crowd === 1) return false;
    const { server, crowd } = request;
    Object.assign(server, { limit: Math.min(server.limit, Math.floor(crowd / 2)), replies: 0 });
    return true;
  }

  /** By address, since two providers can be one server in two APIs. */
  #serverOf({ baseUrl }: Model): ServerState {
    const { origin } = new URL(baseUrl);
    const server = this.#servers.get(origin) ?? { open: new Map(), limit: Number.POSITIVE_INFINITY, replies: 0 };
    this.#servers.set(origin, server);
    return server;
  }
}
