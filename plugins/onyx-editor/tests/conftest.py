import subprocess

import pytest


@pytest.fixture
def commit(scratch, program):
    def run():
        git = [program("git"), "-c", "user.name=T", "-c", "user.email=t@example.test"]
        for command in (["init"], ["add", "."], ["commit", "-m", "Start"]):
            subprocess.run([*git, *command], cwd=scratch.root, check=True, capture_output=True)

    return run
