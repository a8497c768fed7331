from onyx_agent._shell.bash import git_bashes


def test_windows_gets_gits_bash_and_not_the_launcher_of_wsl(tmp_path):
    for name in ("System32/bash.exe", "Git/cmd/git.exe", "Git/bin/bash.exe"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = git_bashes([tmp_path / "System32", tmp_path / "Git/cmd"])
    assert [path for path in found if path.exists()] == [tmp_path / "Git/bin/bash.exe"]
