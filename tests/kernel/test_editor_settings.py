import json

import pytest

from onyx_kernel import Onyx, Scope, Setting, hookimpl

GAP, HOSTS, SHELL = "onyx.privacy.gap", "onyx.privacy.hosts", "onyx.shell"


class Owner:
    @hookimpl
    def register_settings(self):
        return [
            Setting(GAP, False, "", workspace=Scope.TIGHTEN),
            Setting(HOSTS, (), ""),
            Setting(SHELL, False, ""),
        ]


@pytest.mark.parametrize(
    ("file", "editor", "key", "value", "is_warned"),
    [
        ({}, {SHELL: True}, SHELL, True, False),
        ({}, {SHELL: "yes"}, SHELL, False, True),
        ({SHELL: False}, {SHELL.upper(): True}, SHELL, False, True),
        ({GAP: False}, {GAP: True}, GAP, True, False),
        ({"onyx": {"privacy": {"gap": True}}}, {GAP: False}, GAP, True, True),
        ({GAP: True}, {HOSTS: ["a.example"]}, HOSTS, (), True),
        ({GAP: True}, {"onyx.plugins.disabled": ["owner"]}, GAP, True, True),
        ({}, {GAP: True, HOSTS: ["a.example"]}, HOSTS, ("a.example",), False),
    ],
)
def test_an_editors_settings_are_the_users_own_and_never_loosen_their_file(
    tmp_path, file, editor, key, value, is_warned
):
    (home := tmp_path / "home").mkdir()
    (home / "settings.json").write_text(json.dumps(file))
    options = {"installed": [], "plugins": {"owner": Owner()}, "editor_settings": editor}
    with Onyx(tmp_path, home=home, **options) as onyx:
        assert (onyx.settings.get(key), bool(onyx.settings.warnings)) == (value, is_warned)
        onyx.settings.set_editor({})
        assert not onyx.settings.warnings
