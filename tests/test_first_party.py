from onyx_kernel import Onyx
from onyx_kernel._builtin.catalog import HELP_SECTIONS, owner_of_command, owner_of_setting


def offered(onyx, hook):
    implementations = onyx._plugins.implementations(hook)
    return [(plugin, item) for plugin, call in implementations for item in call(onyx=onyx)]


def test_the_kernel_can_name_the_plugin_of_every_command_and_setting(tmp_path):
    with Onyx(tmp_path) as onyx:
        commands = {c.name: plugin for plugin, c in offered(onyx, "register_commands")}
        settings = {s.key: plugin for plugin, s in offered(onyx, "register_settings")}
    assert {name: owner_of_command(name) for name in commands} == commands
    assert set(commands) <= set(" ".join(HELP_SECTIONS.values()).split())
    assert {key: owner_of_setting(key) for key in settings} == settings
