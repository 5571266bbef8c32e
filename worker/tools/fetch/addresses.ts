import { BlockList, isIPv6 } from "node:net";

/** In the order in which they are tried. Clouds serve a machine's credentials at link-local addresses, and at two others. */
const RANGES = {
  "link-local": "169.254.0.0/16 fe80::/10 fd00:ec2::254/128 100.100.100.200/32",
  loopback: "127.0.0.0/8 0.0.0.0/32 ::1/128 ::/128",
  reserved: "0.0.0.0/8 224.0.0.0/3 ff00::/8",
  private: `10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 192.0.0.0/24 198.18.0.0/15 168.63.129.16/32
    fc00::/7 fec0::/10 64:ff9b:1::/48 2001::/32`,
};

type AddressKind = keyof typeof RANGES | "public";

const familyOf = (address: string) => (isIPv6(address) ? "ipv6" : "ipv4");

const LISTS = Object.entries(RANGES).map(([kind, ranges]) => {
  const list = new BlockList();
  for (const [address, bits] of ranges.split(/\s+/).flatMap(spellingsOf))
    list.addSubnet(address, bits, familyOf(address));
  return { kind: kind as AddressKind, list };
});

export function kindOf(address: string): AddressKind {
  const [bare = ""] = address.split("%");
  return LISTS.find(({ list }) => list.check(bare, familyOf(bare)))?.kind ?? "public";
}

/** IPv6 carries an IPv4 address in several ways: compatible, translated, NAT64 and 6to4. `BlockList` knows the mapped one. */
function spellingsOf(range: string): [address: string, bits: number][] {
  const [address = "", length] = range.split("/");
  const bits = Number(length);
  if (isIPv6(address)) return [[address, bits]];
  const hex = Buffer.from(address.split(".").map(Number)).toString("hex");
  const groups = `${hex.slice(0, 4)}:${hex.slice(4)}`;
  const endings = ["::", "::ffff:0:", "64:ff9b::"].map((prefix): [string, number] => [prefix + groups, 96 + bits]);
  return [[address, bits], ...endings, [`2002:${groups}::`, 16 + bits]];
}
