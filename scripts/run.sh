#!/bin/sh
# What the scripts of package.json do. Each works on a fresh clone.
set -eu
cd "$(dirname "$0")/.."
. scripts/setup.sh

is_built() {
  [ -f dist/brood.js ] || return
  [ -z "$(find . \( -name '.?*' -o -name node_modules -o -name dist \) -prune -o -newer dist/brood.js -print)" ]
}

# These start the most processes. `test` leaves them out unless they are named, and .ci/run runs both.
slow_tests="test/orchestrator/workspace test/orchestrator/worktrees test/orchestrator/workflow test/orchestrator/runtimes
  test/orchestrator/servers test/orchestrator/settings/packages test/worker/mcp/mcp test/worker/extensions/pi
  test/worker/extensions/extensions test/worker/command-hooks/command-hooks test/cli/mcp.test test/cli/from-elsewhere
  test/orchestrator/steering test/orchestrator/conversation/rewind test/cli/conversation
  test/cli/batch-corrections test/cli/demo test/setups test/conformance test/examples/ci test/web
  test/notify/runs test/notify/keep-alive test/notify/ask-timeout test/dashboard/report test/unattended
  test/tracing/unattended test/tracing/commands
  test/pool/faults- test/pool/bad-input test/pool/batch-commands test/pool/batch-faults test/pool/batch-limits
  test/pool/batch-races test/pool/files- test/pool/following test/pool/front-ends test/pool/screens test/pool/settings
  test/pool/schedules test/pool/status test/pool/up test/pool/workflow-code
  test/pool/batch.test test/pool/batch-merges test/manual test/orchestrator/cache"

task=$1
shift
users_path=$PATH
unlink_temporary_clone
need_node
need_packages
PATH=$PWD/node_modules/.bin:$PATH

case $task in
start)
  is_built || { node scripts/bundle.ts >&2 && touch dist/brood.js; }
  [ $# -gt 0 ] || set -- demo
  node=$(command -v node) brood=$PWD/dist/brood.js
  # Agents work where npm was called, and their commands get the user's own Node.
  cd "${INIT_CWD:-.}"
  PATH=$users_path:$tools/bin exec "$node" "$brood" "$@"
  ;;
build)
  node scripts/bundle.ts
  rm -rf dist/types
  tsc --project scripts/tsconfig.types.json
  ;;
test)
  need_test_programs
  if [ $# -eq 0 ]; then
    for path in $slow_tests; do set -- "$@" --exclude "$path*" --exclude "$path/**"; done
  fi
  exec vitest run "$@"
  ;;
test:slow)
  need_test_programs
  exec vitest run $slow_tests "$@"
  ;;
soak)
  node scripts/bundle.ts
  exec node test/soak/main.ts "$@"
  ;;
bench)
  node scripts/bundle.ts
  exec node test/bench/compare.ts "$@"
  ;;
lint)
  biome ci --error-on-warnings
  tsc
  tsc --project dashboard/web
  ;;
esac
