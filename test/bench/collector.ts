import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

/** Takes OTLP, and only counts the spans. `env` sends a run's there. */
export async function startCollector() {
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    // Every span has this attribute once, and protobuf leaves its name as it is.
    collector.spans += body.toString("latin1").split("brood.run.id").length - 1;
    response.end();
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const collector = { spans: 0, env: { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${server.address().port}` } };
  return collector;
}
