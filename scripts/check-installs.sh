#!/bin/sh
# Installs Brood in each way that a user can, and uses it outside the checkout. The install from git is of HEAD.
set -eu
cd "$(dirname "$0")/.."
. scripts/setup.sh
need_node
need_test_programs

max_megabytes=60

fail() {
  echo "$1" >&2
  exit 1
}

checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export BROOD_HOME="$scratch/store"
export npm_config_loglevel=error npm_config_audit=false npm_config_fund=false
npm pack --pack-destination "$scratch" >/dev/null
cd "$scratch"
tarball=$(ls "$scratch"/brood-*.tgz)

for source in "$tarball" "git+file://$checkout"; do
  echo "Installing $source"
  npm install --global --prefix "$scratch/global" "$source"
  package=$scratch/global/lib/node_modules/brood

  # The files' own sizes: what they take on a disk depends on its blocks.
  megabytes=$(find "$package" -type f -exec cat {} + | wc -c | awk '{ print int(($1 + 999999) / 1000000) }')
  echo "It is $megabytes MB"
  [ "$megabytes" -le $max_megabytes ] || fail "A global install may be $max_megabytes MB at most."
  for licence in LICENSE NOTICE dist/THIRD-PARTY-LICENSES.txt; do
    grep -q "Permission is hereby granted" "$package/$licence" || fail "The install lacks the text of $licence."
  done

  "$scratch/global/bin/brood" demo
  node "$checkout/test/scripts/use-installed.ts" "$package"
  [ "$source" != "$tarball" ] || node "$checkout/test/scripts/use-installed-pool.ts" "$scratch/global"
  rm -rf "$scratch/global"
done

echo "Using the library from a TypeScript project"
mkdir program
cd program
echo '{ "type": "module" }' >package.json
npm install "$tarball" @types/node@22
cat >main.ts <<'PROGRAM'
import { defineTool, start } from "brood";
import { scriptedModel } from "brood/testing";
import { Type } from "typebox";

const model = await scriptedModel(["Hello."]);
const run = await start({ task: "Greet me", settings: model.settings });
const { result } = await run.outcome;
await model.close();
if (result !== "Hello.") throw new Error(`The answer was ${result}`);

// @ts-expect-error: this would pass if the package had lost its types.
run.id satisfies number;

defineTool({
  name: "count",
  description: "Counts",
  parameters: Type.Object({ count: Type.Number() }),
  // @ts-expect-error: and this if they had lost typebox's.
  execute: async (_id, { count }) => ({ content: [{ type: "text", text: count }] }),
});
PROGRAM
"$checkout/node_modules/.bin/tsc" --noEmit --strict --module nodenext --types node main.ts
node main.ts
