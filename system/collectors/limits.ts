import type { Attributes } from "@opentelemetry/api";
import type { ReadableSpan, SpanLimits as SomeLimits } from "@opentelemetry/sdk-trace";

export type SpanLimits = Required<SomeLimits>;

/** The span with what is over a limit cut off, and counted as dropped. Its last events are the ones kept. */
export function withinLimits(span: ReadableSpan, limits: SomeLimits): ReadableSpan {
  const { attributeValueLengthLimit: length = Number.POSITIVE_INFINITY } = limits;
  const cut = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(cut);
    if (typeof value !== "string" || value.length <= length) return value;
    return [...value.slice(0, 2 * length)].slice(0, length).join("");
  };
  const limit = (of: { attributes?: Attributes; droppedAttributesCount?: number }, count?: number) => {
    const attributes: Record<string, unknown> = {};
    let [room, dropped] = [count ?? Number.POSITIVE_INFINITY, of.droppedAttributesCount ?? 0];
    for (const [key, value] of Object.entries(of.attributes ?? {})) {
      if (value === undefined) continue;
      if (room-- > 0) attributes[key] = cut(value);
      else dropped++;
    }
    return { attributes: attributes as Attributes, droppedAttributesCount: dropped };
  };
  const events = span.events.slice(Math.max(0, span.events.length - (limits.eventCountLimit ?? span.events.length)));
  const links = span.links.slice(0, limits.linkCountLimit);
  const { name, kind, parentSpanContext, startTime, endTime, duration, status, resource, instrumentationScope } = span;
  return {
    ...{ name, kind, parentSpanContext, startTime, endTime, duration, status, resource, instrumentationScope },
    ...limit(span, limits.attributeCountLimit),
    spanContext: () => span.spanContext(),
    ended: true,
    events: events.map((event) => ({ ...event, ...limit(event, limits.attributePerEventCountLimit) })),
    droppedEventsCount: span.droppedEventsCount + span.events.length - events.length,
    links: links.map((link) => ({ ...link, ...limit(link, limits.attributePerLinkCountLimit) })),
    droppedLinksCount: span.droppedLinksCount + span.links.length - links.length,
  };
}
