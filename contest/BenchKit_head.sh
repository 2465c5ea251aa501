#!/usr/bin/env bash
# The Model Checking Contest's entry point. BenchKit runs it in the instance's folder, and sets BK_EXAMINATION,
# BK_TIME_CONFINEMENT (seconds) and BK_MEMORY_CONFINEMENT (megabytes).
set -u

here=$(dirname "$0")
netfold=$(PATH="${BK_BIN_PATH:-$here/bin}:$here:$PATH" command -v netfold) || { echo CANNOT_COMPUTE; exit 1; }

# The margins leave time to exit, and memory for the system.
seconds=${BK_TIME_CONFINEMENT:-3600}
limits=(--timeout $((seconds - seconds / 100)))
[ -z "${BK_MEMORY_CONFINEMENT:-}" ] || limits+=(--memory $((BK_MEMORY_CONFINEMENT * 9 / 10))M)

is_silent=true
while IFS= read -r line; do
  printf '%s\n' "$line"
  is_silent=false
done < <("$netfold" mcc . "${BK_EXAMINATION:-}" "${limits[@]}")

if $is_silent; then echo CANNOT_COMPUTE; fi
