"""Installed, normcheck needs nothing from its source folder."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT


def shell(command, **options):
    done = subprocess.run(["bash", "-ec", command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["archive", pytest.param("clone", marks=pytest.mark.slow)])
def test_an_installed_normcheck_checks_a_kernel(source):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    shell(
        f"make -C '{ROOT}' dist BUILD='{Path.cwd()}' && tar xf *.tar.gz && mv normcheck-*/ source",
        env=environment,
    )
    if source == "clone":
        identity = "-c user.name=test -c user.email=test@example.com"
        shell(
            "mv source origin && cd origin && git init -q && git add . && "
            f"git {identity} commit -qm Import"
        )
        shell(f"git clone -q '{Path('origin').resolve().as_uri()}' source && rm -rf origin")
    if (ROOT / ".deps").exists():
        shutil.copytree(ROOT / ".deps", "source/.deps")
    prefix = Path("a prefix").resolve()
    shell(f"make -C source install PREFIX='{prefix}' CFLAGS=-O0 NVCC=", env=environment)
    shutil.rmtree("source")

    environment["PATH"] = f"{prefix}/bin:{environment['PATH']}"
    environment["PKG_CONFIG_PATH"] = f"{prefix}/lib/pkgconfig"
    shown = shell(
        f"""
        normcheck init c && normcheck run my_kernel.c --cases 30
        eval "cc -shared -fPIC $(pkg-config --cflags normcheck) my_kernel.c -lm -o mine.so"
        normcheck run mine.so style/tree --suite regressions --cases 30
        normcheck run '{ROOT}/examples/numpy_rms_norm.py' --cases 10 --python '{sys.executable}'
        source '{prefix}/share/bash-completion/completions/normcheck'
        COMP_WORDS=(normcheck run --dtype b) COMP_CWORD=3
        _normcheck normcheck b --dtype || true; echo "completed ${{COMPREPLY[*]}}"
        """,
        env=environment,
    )
    assert shown.count("PASS: ") == 3 and "completed bf16" in shown
    assert "\\-\\-shape" in (prefix / "share/man/man1/normcheck.1").read_text()
    shell(f"make -C '{ROOT}' uninstall PREFIX='{prefix}'", env=environment)
    assert not [path for path in prefix.rglob("*") if path.is_file()]
