#!/usr/bin/env bash
# The one step of action.yml, whose inputs are its environment.
set -euo pipefail
: "${SUBJECTS:?name what to check in the input subjects}"

"$PYTHON" -m pip install --quiet --disable-pip-version-check "${PACKAGE:-$GITHUB_ACTION_PATH}"

mapfile -t subjects < <(grep . <<<"$SUBJECTS")
read -ra flags <<<"${ARGS//$'\n'/ }"
exec "$PYTHON" -m normcheck run "${subjects[@]}" --junit "$JUNIT" "${flags[@]}"
