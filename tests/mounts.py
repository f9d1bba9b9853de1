"""Runs a command among mounts that no other process sees."""

import subprocess

import pytest


def run_with_mounts(mounts, *words):
    """`mounts` is a line for the shell."""
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("no user namespaces")
    mounted = ["unshare", "-rm", "sh", "-c", f'{mounts} && "$@"', "sh"]
    return subprocess.run([*mounted, *words], capture_output=True, text=True)
