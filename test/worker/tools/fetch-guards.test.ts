import { expect, test } from "vitest";
import { judge } from "../../../worker/rules/judge.ts";
import { kindOf } from "../../../worker/tools/fetch/addresses.ts";
import { checkSandbox, parseUrl, questionOn } from "../../../worker/tools/fetch/destination.ts";

// These are functions of text. Nothing here resolves a name or opens a connection.

const set = (rules) => ({ deny: [], ask: [], allow: [], ...rules });
const addressIn = (host) => parseUrl(`http://${host}/`, {}).hostname.replace(/[[\]]/g, "");

test.each([
  ["link-local", "169.254.1.1 2851995905 0xa9fe0101 0251.0376.1.1 169.254.257 169.254.1.1. １６９.２５４.１.１"],
  [
    "link-local",
    "[fe80::1] [::ffff:169.254.1.1] [::169.254.1.1] [::ffff:0:a9fe:101] [64:ff9b::a9fe:101] [2002:a9fe:101::1]",
  ],
  ["private", "10.1.2.3 172.31.0.1 192.168.1.1 100.64.0.1 [fd12::1] [::ffff:10.0.0.1] [64:ff9b::c0a8:101] 012.0.0.1"],
  ["loopback", "127.0.0.1 127.1 2130706433 0.0.0.0 [::1] [::] [::ffff:127.0.0.1]"],
  ["reserved", "0.1.2.3 224.0.0.1 255.255.255.255 [ff02::1]"],
  ["public", "172.32.0.1 169.255.0.1 203.0.113.7 [2001:db8::1] [::ffff:203.0.113.7] [64:ff9b::cb00:7107]"],
])("%s: %s", (kind, hosts) => {
  for (const host of hosts.split(" ")) expect([host, kindOf(addressIn(host))]).toEqual([host, kind]);
});

test("a name is judged by every address that it has", () => {
  const on = (addresses, rules = []) => questionOn(new URL("https://wiki.test/a"), addresses, { rules });
  const allowing = (origin) => [set({ allow: ["fetch(domain:*.test)"], origin })];
  expect([on(["203.0.113.7"]), on(["127.0.0.1", "::1"]), on([])]).toEqual([undefined, undefined, undefined]);
  expect(on(["203.0.113.7", "10.0.0.7"])).toMatch(/wiki.test \(10.0.0.7\) is on a private network.*domain:wiki.test/);
  expect(on(["10.0.0.7"], allowing("built in"))).toBeUndefined();
  expect(on(["10.0.0.7"], allowing(undefined))).toContain("private network");
  expect(() => on(["203.0.113.7", "fe80::1%eth0"], allowing("built in"))).toThrow("is a link-local address");
  expect(() => on(["::ffff:127.0.0.1"], [set({ deny: ["fetch(domain:127.0.0.1)"] })])).toThrow("denied");
  expect(() => on(["::1"], [set({ deny: ["fetch(domain:localhost)"] })])).toThrow("denied");
});

test.each([
  ["file:///etc/hosts", "starts with http"],
  ["example.test/a", "starts with http"],
  ["https://good.test:x@evil.test/", "a user name or a password"],
  ["https://a.test/?k=made+up/secret", "the secret MY_KEY"],
  ["https://a.test/?a&k=made%2Bup%2Fsecret", "the secret MY_KEY"],
  ["https://a.test/?k=%5Bkey%5D%3CMY_KEY%3E", "the secret MY_KEY"],
  [`https://a.test/${"a".repeat(9000)}`, "over the limit"],
])("%s is refused", (url, reason) => {
  expect(() => parseUrl(url, { MY_KEY: "made+up/secret" })).toThrow(reason);
});

test("the sandbox's hosts are all that is reached", () => {
  const check = (url) => () => checkSandbox(new URL(url), ["a.test", "*.b.test", "c.test:8443"]);
  for (const url of ["http://A.test./", "https://x.y.b.test", "https://c.test:8443"]) expect(check(url)).not.toThrow();
  for (const url of ["http://x.a.test", "https://b.test", "https://c.test", "http://localhost"])
    expect(check(url)).toThrow("The sandbox does not allow");
  expect(() => checkSandbox(new URL("http://a.test"), [])).toThrow("none");
});

test.each([
  ["WebFetch(domain:Example.test)", "https://EXAMPLE.test.:8443/a", "https://www.example.test"],
  ["fetch(domain:*.example.test)", "https://a.b.example.test", "https://notexample.test/.example.test"],
  ["fetch(domain:bücher.test)", "http://xn--bcher-kva.test", "http://bucher.test"],
  ["fetch(domain:127.0.0.1:3000)", "http://[::ffff:7f00:1]:3000", "http://127.1:3001"],
  ["fetch(domain:::1)", "http://[0:0::1]", "http://[::2]"],
  ["fetch(https://a.test/admin/*)", "https://A.test./x/../%61dmin/users", "https://a.test/docs/admin/"],
])("%s denies %s, and not %s", async (rule, ...urls) => {
  const verdicts = urls.map((url) =>
    judge([set({ deny: [rule] })], { tool: "fetch", args: { url } }, { cwd: "/", project: "/" }),
  );
  expect((await Promise.all(verdicts)).map(({ verdict }) => verdict)).toEqual(["deny", "allow"]);
});

test.each([
  ["HTTP://LocalHost:81/Case/*", "http://localhost:81/Case/a", "http://localhost:81/case/a"],
  ["https://*.A.test/café/*", "https://b.a.test/caf%c3%a9/a", "https://b.a.test/cafe/a"],
  ["https://bücher.test:443/a b", "https://bücher.test/a b", "https://bücher.test/a"],
])("the pattern %s matches %s, and not %s", async (pattern, ...urls) => {
  const rules = [set({ deny: [`fetch(${pattern})`] })];
  const verdicts = urls.map((url) => judge(rules, { tool: "fetch", args: { url } }, { cwd: "/", project: "/" }));
  expect(await Promise.all(verdicts)).toMatchObject([{ verdict: "deny" }, { verdict: "allow" }]);
});
