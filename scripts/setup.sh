# Gets a fresh clone ready. Sourced from the project's root; all that it says goes to standard error.

tools=$PWD/.tools

# Puts a Node that is new enough first on PATH: the user's own, or else conda-forge's.
need_node() {
  is_recent node && return
  is_recent "$tools/bin/node" || fetch nodejs=24 node npm npx || {
    echo "Install Node 22.19 or later (https://nodejs.org/en/download), or micromamba so that Brood can fetch it." >&2
    exit 2
  }
  PATH=$tools/bin:$PATH
}

need_packages() {
  stamp=node_modules/.package-lock.json
  [ -d node_modules/esbuild ] && [ -f $stamp ] && [ ! package-lock.json -nt $stamp ] && return
  echo "Installing packages..." >&2
  # The first three flags undo what `npm install --global git+...` hands down. Scripts would lead back here.
  npm ci --global=false --prefix "$PWD" --include=dev --ignore-scripts \
    --no-audit --no-fund --loglevel=error >&2
}

# Tests that need a program which is still missing after this are skipped, and say so.
need_test_programs() {
  PATH=$PATH:$tools/bin
  for pair in jaeger-all-in-one otel-tui tmux actionlint socat bubblewrap:bwrap ripgrep:rg procps-ng:ps 'ollama=*=cpu*:ollama' \
    docker-compose temporalio-cli:temporal 'postgresql:postgres initdb pg_isready psql pg_dump'; do
    package=${pair%:*} programs=${pair#*:}
    program=${programs%% *}
    command -v "$program" >/dev/null || fetch "$package" $programs ||
      echo "Tests that need $program cannot run: install ${package%%=*}, or micromamba so that it can be fetched." >&2
  done
}

# To build a git dependency, npm runs itself in a temporary clone. Under `--global` that inner run links the clone
# where the package is about to be unpacked, and the package is then deleted with the clone. This takes the link away.
# package.json has `bundleDependencies` only so that npm waits for this before it unpacks any dependency there.
unlink_temporary_clone() {
  link=${npm_config_global_prefix:-}/lib/node_modules/brood
  if [ -n "${_PACOTE_NO_PREPARE_:-}" ] && [ -L "$link" ] && [ "$link" -ef . ]; then
    rm "$link"
    mkdir "$link"
  fi
}

is_recent() {
  "$1" -e 'const [a, b] = process.versions.node.split("."); process.exit(a > 22 || (a == 22 && b >= 19) ? 0 : 1)' \
    2>/dev/null
}

# fetch PACKAGE PROGRAM...: installs a conda-forge package in a folder of its own, and links its programs.
fetch() {
  command -v micromamba >/dev/null || return 1
  folder=${1%%=*}
  echo "Fetching $1 from conda-forge into .tools/..." >&2
  micromamba create --yes --quiet --prefix "$tools/$folder" --override-channels --channel conda-forge "$1" >&2 ||
    return 1
  shift
  mkdir -p "$tools/bin"
  for name in "$@"; do ln -sf "../$folder/bin/$name" "$tools/bin/$name"; done
}
