#!/bin/sh
# Installs Brood in each way that a user can, and uses it outside the checkout. The install from git is of HEAD.
set -eu
cd "$(dirname "$0")/.."
. scripts/setup.sh
need_node

checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export BROOD_HOME="$scratch/store"
export npm_config_loglevel=error npm_config_prefer_offline=true npm_config_audit=false npm_config_fund=false
npm pack --pack-destination "$scratch" >/dev/null
cd "$scratch"
tarball=$(ls "$scratch"/brood-*.tgz)

for source in "$tarball" "git+file://$checkout"; do
  echo "Installing $source"
  npm install --global --prefix "$scratch/global" "$source"
  "$scratch/global/bin/brood" demo
  rm -rf "$scratch/global"
done

echo "Using the library from a TypeScript project"
mkdir program
cd program
echo '{ "type": "module" }' >package.json
npm install "$tarball" @types/node@22
cat >main.ts <<'PROGRAM'
import { start } from "brood";
import { scriptedModel } from "brood/testing";

const model = await scriptedModel(["Hello."]);
const run = await start({ task: "Greet me", settings: model.settings });
const { result } = await run.outcome;
await model.close();
if (result !== "Hello.") throw new Error(`The answer was ${result}`);

// @ts-expect-error: this would pass if the package had lost its types.
run.id satisfies number;
PROGRAM
"$checkout/node_modules/.bin/tsc" --noEmit --strict --module nodenext --types node main.ts
node main.ts
