#!/usr/bin/env bash
# Writes the man page from the program's own help: packaging/manual.sh PROGRAM
set -euo pipefail

verbatim() {
    echo .nf
    sed -e '/^Exit codes/,$d' -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/^[.']/\\\\\\&&/"
    echo .fi
}

cat <<TEXT
.TH NORMCHECK 1 "" "$("$1" --version)"
.SH NAME
normcheck \- check normalization kernels, and name the cause of a failure
.SH SYNOPSIS
.B normcheck
.I COMMAND
.RI [ ARGUMENT ...]
.SH DESCRIPTION
normcheck runs LayerNorm, RMSNorm, GroupNorm, InstanceNorm and BatchNorm kernels on randomized
shapes, and compares them with a float64 reference and with finite differences.
.SH COMMANDS
TEXT
for command in $("$1" --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
    echo ".SS $command"
    "$1" "$command" --help | verbatim
done
echo '.SH EXIT STATUS'
"$1" --help | sed -n '/^Exit codes/,${s/^Exit codes: //;p}'
