import { call, type ModelRequest, type Reply, type Script } from "../../library/scripted-model.ts";

export const TASK = "Demo, in which only the model is scripted: find out why a test fails in this shop, and fix it.";

export const AGENTS = {
  tracer: { description: "Follows a value through the code", prompt: "You follow one value through the code." },
  prober: { description: "Runs one experiment", prompt: "You run one experiment.", tools: ["bash"] },
  fixer: { description: "Fixes a known bug", prompt: "You fix one bug.", tools: ["read", "edit", "bash"] },
};

/** Each makes one request go wrong, and lets the next through. */
export interface Faults {
  stall(request: ModelRequest): Promise<void>;
  crash(request: ModelRequest): Promise<void>;
}

const runTests = call("bash", { command: "node --test --test-reporter=tap" });
const probe = `node -e 'import("./src/catalogue.js").then(({ prices }) => {
  for (const [item, price] of Object.entries(prices)) console.log(item, price, "* 100 =", price * 100);
})'`;

/** What the model says to each agent. It quotes what the tools really returned, and gives up if that is not there. */
export function scriptWith(faults: Faults): Script {
  return {
    [TASK]: [
      ["Which test fails?", runTests],
      (request) => {
        const [, title] = find(request, /not ok \d+ - (.+)/);
        const [, actual, expected] = find(request, /(\d+) !== (\d+)/);
        return [
          `"${title}" gets ${actual} cents and wants ${expected}. There are three suspects, so three children.`,
          call("delegate", { agent: "scout", task: "Check the discount: can it lose cents?" }),
          call("delegate", { agent: "scout", task: "Check the tax: can it lose cents?" }),
          call("delegate", { agent: "tracer", task: "Follow a price from the catalogue to the total" }),
        ];
      },
      (request) => [
        "Discount and tax are sound. The cents are lost before either.",
        call("delegate", { agent: "fixer", task: `Fix this, and run the tests: ${find(request, /\S+ floors .+/)[0]}` }),
      ],
      ["The fixer says that it is done. I will check for myself.", runTests],
      (request) =>
        `Fixed: all ${passed(request)} tests pass. toCents in src/money.js rounded down, so a price that floating ` +
        "point holds as a hair less than its value lost a cent. It now rounds to the nearest cent.",
    ],

    "Check the discount": [
      ["I will find where discounts are worked out.", call("grep", { pattern: "function discountOn" })],
      readMatch,
      (request) => `The discount is sound: it takes whole cents, and ends with ${roundingIn(request)}.`,
    ],

    "Check the tax": [
      ["I will find where tax is worked out.", call("grep", { pattern: "function taxOn" })],
      readMatch,
      async (request) => {
        await faults.stall(request);
        return `Asked again after a stall. The tax is sound: it is taken once, with ${roundingIn(request)}.`;
      },
    ],

    "Follow a price": [
      ["I will start from the total.", call("read", { path: "src/invoice.js" }), call("find", { pattern: "src/*.js" })],
      ["Every price goes through toCents.", call("read", { path: "src/money.js" })],
      (request) => [
        `It uses ${roundingIn(request)} on a product of floats. That wants an experiment.`,
        call("delegate", { agent: "prober", task: "Multiply each price in the catalogue by 100" }),
      ],
      (request) => `toCents floors dollars * 100, and ${find(request, /[\d.]+ \* 100 = \d+\.9+\d*/)[0]}`,
    ],

    "Multiply each price": [
      ["I will print the products in full.", call("bash", { command: probe })],
      (request) => `Not all are whole. For ${find(request, /\w+ [\d.]+ \* 100 = \d+\.9+\d*/)[0]}`,
    ],

    "Fix this": [
      ["I will read it before I change it.", call("read", { path: "src/money.js" })],
      (request) => [
        "It should round to the nearest cent.",
        call("edit", { path: "src/money.js", edits: [{ oldText: roundingIn(request), newText: "Math.round" }] }),
      ],
      async (request) => {
        await faults.crash(request);
        return ["My process was killed, and I am in a new one. My edit is kept, so only the tests are left.", runTests];
      },
      (request) => `toCents now rounds to the nearest cent, and all ${passed(request)} tests pass.`,
    ],
  };
}

function readMatch(request: ModelRequest): Reply {
  const [path] = find(request, /src\/\w+\.js/);
  return [`It is in ${path}. I will read it.`, call("read", { path })];
}

const roundingIn = (request: ModelRequest) => find(request, /Math\.\w+/)[0];
const passed = (request: ModelRequest) => find(request, /# pass (\d+)\n# fail 0\b/)[1];

function find({ results }: ModelRequest, pattern: RegExp): RegExpMatchArray {
  const match = results.join("\n").match(pattern);
  if (!match) throw new Error(`The demo expected ${pattern}, but its tools returned: ${results.join("\n")}`);
  return match;
}
