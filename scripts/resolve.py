"""Checks that the versions which `./run` chooses have wheels for other systems and Pythons."""

import os
import subprocess
import sys

PYTHONS = ("3.11", "3.14")
COMPILED = ("llama-cpp-python", "hnswlib")
LACKING = {
    "aarch64-apple-darwin": (),
    "x86_64-apple-darwin": ("onnxruntime",),
    "x86_64-pc-windows-msvc": (),
    "aarch64-manylinux_2_31": (),
    "x86_64-unknown-linux-musl": ("onnxruntime", "llguidance"),
}
"""Each system, and what it goes without. The launcher installs those last, where it can."""

UV = os.environ.get("UV", "uv")


def resolves(system: str, python: str) -> bool:
    export = [UV, "export", "--quiet", "--no-hashes", "--no-emit-workspace"]
    export += [f"--no-emit-package={name}" for name in (*COMPILED, *LACKING[system])]
    argv = [UV, "pip", "compile", "-", "--quiet", "--no-deps", "--only-binary", ":all:"]
    argv += ["--python-platform", system, "--python-version", python]
    env = {**os.environ, "MACOSX_DEPLOYMENT_TARGET": "14.0"}
    locked = subprocess.check_output(export)
    return not subprocess.run(argv, input=locked, stdout=subprocess.DEVNULL, env=env).returncode


if __name__ == "__main__":
    failed = [f"{s} with Python {p}" for s in LACKING for p in PYTHONS if not resolves(s, p)]
    sys.exit(f"A dependency has no wheel for {', '.join(failed)}." if failed else 0)
