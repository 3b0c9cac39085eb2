# shellcheck shell=bash
# What every image recipe shares: a work folder, and rebuilding only when the inputs have changed.

export PATH="$PATH:/usr/sbin:/sbin"
export LC_ALL=C
umask 022

step() { echo "  $*" >&2; }

# fingerprint PATH...: a digest of the names and contents of these files and folders, and of standard input.
fingerprint() {
  local path
  {
    cat
    for path in "$@"; do
      (cd "$(dirname "$path")" &&
        find "$(basename "$path")" -type f -not -path '*/__pycache__/*' -print0 | sort -z | xargs -0 sha256sum)
    done
  } | sha256sum | cut -d' ' -f1
}

# is_current STAMP FINGERPRINT OUTPUT...: whether all outputs exist and were made from these inputs.
is_current() {
  local stamp=$1 wanted=$2 output
  for output in "${@:3}"; do
    [ -f "$output" ] || return 1
  done
  [ -f "$stamp" ] && [ "$(cat "$stamp")" = "$wanted" ]
}

# make_work_folder PARENT: sets $work to a folder that is removed when the recipe ends. It lies beside the
# outputs, so that a finished image is moved into place in one step and no half-written one is ever seen.
make_work_folder() {
  mkdir -p "$1"
  work=$(mktemp -d "$1/work.XXXXXX")
  trap 'rm -rf --one-file-system "$work"' EXIT
}

size_in_mib() { du -sm --apparent-size "$1" | cut -f1; }
