"""Builds the C core with make, into the package. The rest is in pyproject.toml."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent


class WithCore(build_py):
    def run(self) -> None:
        super().run()
        subprocess.run(["make", "all"], cwd=ROOT, check=True)
        built = ROOT / os.environ.get("NORMCHECK_BUILD", "build")
        core = Path(self.build_lib, "normcheck/core")
        shutil.copytree(built / "subjects", core / "subjects", dirs_exist_ok=True)
        for name in ("normcheck", "libnormcheck.so"):
            shutil.copy(built / name, core)


class Native(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class ForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


setup(
    version=re.findall(r'VERSION "(.*)"', (ROOT / "harness/base/version.h").read_text())[0],
    cmdclass={"build_py": WithCore, "bdist_wheel": ForAnyPython},
    distclass=Native,
)
