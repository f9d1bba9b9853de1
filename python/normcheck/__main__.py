"""The `normcheck` command of the Python package."""

import os
import sys

from ._check import program


def main() -> None:
    """Its own environment comes first on PATH, as that is where its user's frameworks are."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)])
    name = sys.argv[0] if os.access(sys.argv[0], os.X_OK) else str(program())
    os.execve(program(), [name, *sys.argv[1:]], {**os.environ, "PATH": path})


if __name__ == "__main__":
    main()
