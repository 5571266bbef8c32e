import { createWorld } from "../../support/world.ts";

/** A world whose provider has this `cacheTtl`. `providers` are more at the same server, each by how it differs. */
export async function cachedWorld(
  script,
  cacheTtl,
  { providers = {}, settings = {}, api = "anthropic", ...rest } = {},
) {
  const world = await createWorld(script, { api, ...rest });
  const entries = Object.entries({ scripted: {}, ...providers }).map(([name, own]) => [
    name,
    { ...world.model.provider(own.api ?? api), cacheTtl, ...own },
  ]);
  world.configure({ ...settings, providers: Object.fromEntries(entries) });
  return world;
}

export const isRefresh = ({ body }) => (body.max_tokens ?? body.max_output_tokens) <= 16;
