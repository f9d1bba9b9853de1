"""Runs a command among mounts that no other process sees."""

import subprocess

import pytest


def run_with_mounts(mounts, *words):
    """`mounts` is a line for the shell."""
    mounted = ["unshare", "-rm", "sh", "-c", f'{mounts} && "$@"', "sh"]
    if subprocess.run([*mounted, "true"], capture_output=True).returncode:
        pytest.skip("no user namespaces")
    return subprocess.run([*mounted, *words], capture_output=True, text=True)
