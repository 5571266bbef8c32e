import http from "node:http";
import type { Plugin } from "esbuild";

/**
 * An `import` of node:http reads every export, and those that are getters, such as WebSocket, load all of Node's `fetch`:
 * a large part of a worker's start. This leaves them out.
 */
export const lazyHttp: Plugin = {
  name: "lazy-http",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^(node:)?http$/ }, ({ kind }) =>
      kind === "require-call" ? undefined : { namespace: "built-in", path: "http" },
    );
    onLoad({ namespace: "built-in", filter: /./ }, () => {
      const names = Object.keys(http).filter((name) => !Object.getOwnPropertyDescriptor(http, name)?.get);
      return {
        contents: `const http = process.getBuiltinModule("http"); export default http; export const { ${names} } = http;`,
      };
    });
  },
};
