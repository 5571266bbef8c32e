import { randomUUID } from "node:crypto";
import { defaultResource, type Resource, resourceFromAttributes } from "@opentelemetry/resources";

/** Each has an id of its own, so that a backend never takes the sums of two starts for one series. */
export function newResource(attributes: Record<string, string>): Resource {
  return defaultResource().merge(resourceFromAttributes({ "service.instance.id": randomUUID(), ...attributes }));
}
