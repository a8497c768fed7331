"""The commands that every Onyx has. They run even while it is blocked."""

import json
import shlex
from collections.abc import Iterator

import click

from onyx_kernel import Check, Onyx, OnyxError, Refused, StatusItem, Terminal, hookimpl, read_config
from onyx_kernel._builtin import catalog

KILL_SWITCH = "onyx.privacy.workspaceAiDisabled"

_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _complete_key(context: click.Context, _: object, typed: str) -> list[str]:
    keys = (setting.key for setting in context.obj.settings.declared.values())
    return sorted(key for key in keys if key.lower().startswith(typed.lower()))


@click.group(invoke_without_command=True)
@_as_json
@click.pass_obj
def plugins(onyx: Onyx, as_json: bool) -> None:
    """List, install, uninstall or create plugins."""
    if click.get_current_context().invoked_subcommand:
        return
    if as_json:
        rows = [
            {"name": p.name, "version": p.version, "hooks": p.hooks, "error": p.error}
            for p in onyx.plugins
            if not p.disabled
        ]
        onyx.host.show(json.dumps(rows), "json")
        return
    for plugin in onyx.plugins:
        state = f"FAILED: {plugin.error}" if plugin.error else ", ".join(plugin.hooks)
        onyx.host.show(
            f"{plugin.name} {plugin.version}: {'disabled' if plugin.disabled else state}"
        )


def _complete_plugin(context: click.Context, _: object, typed: str) -> list[str]:
    return [name for name in catalog.PLUGINS if name.startswith(typed)]


_plugin_names = click.argument(
    "names", metavar="NAME...", nargs=-1, required=True, shell_complete=_complete_plugin
)


@plugins.command("install")
@_plugin_names
@click.option("-e", "--editable", is_flag=True, help="Install a folder in editable mode.")
@click.option("--reinstall", is_flag=True, help="Install it again, even if it is installed.")
@click.pass_obj
def install_plugins(onyx: Onyx, names: tuple[str, ...], editable: bool, reinstall: bool) -> None:
    """Install plugins and their dependencies.

    NAME is the path of a plugin's folder or wheel, or one of Onyx's own, such as onyx-agent.
    Those come from the same source as Onyx itself.
    """
    from onyx_kernel._builtin.packages import install

    install(onyx, names, editable=editable, reinstall=reinstall)


@plugins.command("uninstall")
@_plugin_names
@click.pass_obj
def uninstall_plugins(onyx: Onyx, names: tuple[str, ...]) -> None:
    """Remove plugins. Their settings and data are kept."""
    from onyx_kernel._builtin.packages import uninstall

    uninstall(onyx, names)


@plugins.command("new")
@click.argument("name")
@click.pass_obj
def new_plugin(onyx: Onyx, name: str) -> None:
    """Create a working plugin, with a test, in the new folder NAME."""
    from onyx_kernel._builtin.scaffold import create

    folder = create(onyx.folder, name)
    onyx.host.show(str(folder))
    quoted = shlex.quote(folder.as_posix())
    onyx.host.notify(
        f"Test it:     pytest {quoted}\nInstall it:  onyx plugins install --editable {quoted}"
    )


@click.command()
@_as_json
@click.pass_obj
def doctor(onyx: Onyx | OnyxError, as_json: bool) -> None:
    """Check the installation, and say how to fix what is wrong."""
    from onyx_kernel._builtin.doctor import cannot_start, report

    if isinstance(onyx, OnyxError):
        report(cannot_start(onyx), Terminal(), as_json)
    else:
        report(onyx.checks(), onyx.host, as_json)


@click.command("shell-completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"], case_sensitive=False))
@click.pass_obj
def shell_completion(onyx: Onyx, shell: str) -> None:
    """Print a tab-completion script for your shell."""
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    onyx.host.show(completer(click.Command("onyx"), {}, "onyx", "_ONYX_COMPLETE").source())


@click.group()
def config() -> None:
    """Read and change settings."""


@config.command("get")
@click.argument("key", shell_complete=_complete_key)
@click.pass_obj
def get_setting(onyx: Onyx, key: str) -> None:
    """Print a setting's value as JSON, and say where it comes from."""
    entry = onyx.settings.lookup(key)
    onyx.host.show(json.dumps(entry.value, default=str), "json")
    onyx.host.notify(f"From: {entry.origin}")


@config.command("set")
@click.argument("key", shell_complete=_complete_key)
@click.argument("value")
@click.option("--workspace", is_flag=True, help="Write the project's .onyx/settings.json.")
@click.pass_obj
def set_setting(onyx: Onyx, key: str, value: str, workspace: bool) -> None:
    """Save a setting. VALUE is JSON, or else a string."""
    path = onyx.settings.save(key, onyx.settings.parse_value(value), workspace=workspace)
    origin = onyx.settings.lookup(key).origin
    outranked = "" if origin == str(path) else f" The value in use still comes from: {origin}."
    onyx.host.notify(f"Saved in {path}.{outranked}")


@config.command("unset")
@click.argument("key", shell_complete=_complete_key)
@click.option("--workspace", is_flag=True, help="Edit the project's .onyx/settings.json.")
@click.pass_obj
def unset_setting(onyx: Onyx, key: str, workspace: bool) -> None:
    """Remove a saved setting, so that the default applies again."""
    path = onyx.settings.remove(key, workspace=workspace)
    onyx.host.notify(f"{key} is no longer set in {path}.")
    for entry in onyx.settings.values():
        if entry.key.lower() == key.lower():
            value = json.dumps(entry.value, default=str)
            onyx.host.notify(f"The value in use is {value}, from: {entry.origin}.")


@config.command("list")
@_as_json
@click.pass_obj
def list_settings(onyx: Onyx, as_json: bool) -> None:
    """List every setting, with its value and origin."""
    about = {setting.key: setting.description for setting in onyx.settings.declared.values()}
    rows = [
        {
            "key": entry.key,
            "value": entry.value,
            "origin": entry.origin,
            "description": about.get(entry.key, "No plugin reads this."),
        }
        for entry in onyx.settings.values()
    ]
    if as_json:
        onyx.host.show(json.dumps(rows, default=str), "json")
        return
    for row in rows:
        value = json.dumps(row["value"], default=str)
        onyx.host.show(f"{row['key']} = {value}  ({row['origin']})\n    {row['description']}")


@click.command()
@click.option("--revoke", is_flag=True, help="Stop trusting it.")
@click.pass_obj
def trust(onyx: Onyx, revoke: bool) -> None:
    """Trust this project's own settings and rules."""
    onyx.workspace.trust.record(trusted=not revoke)
    onyx.host.show(f"{onyx.workspace.root} is {'not trusted' if revoke else 'trusted'}.")


@click.command()
@_as_json
@click.pass_obj
def status(onyx: Onyx, as_json: bool) -> None:
    """Show the state of Onyx in this workspace."""
    items = onyx.status()
    if as_json:
        onyx.host.show(json.dumps([{"name": i.name, "text": i.text} for i in items]), "json")
    else:
        onyx.host.show("\n".join(item.text for item in items))
    for obstacle in onyx.obstacles():
        onyx.host.notify(obstacle)


@click.command()
@click.argument("state", type=click.Choice(["on", "off"], case_sensitive=False))
@click.pass_obj
def ai(onyx: Onyx, state: str) -> None:
    """Turn every AI feature on or off for this workspace."""
    if state == "off" or (onyx.workspace.root / ".onyx/settings.json").exists():
        onyx.settings.save(KILL_SWITCH, state == "off", workspace=True)
    if (switch := onyx.settings.lookup(KILL_SWITCH)).value != (state == "off"):
        raise OnyxError(f"AI is not {state} yet: {KILL_SWITCH} is set in {switch.origin}.")
    if state == "on" and (obstacles := onyx.obstacles()):
        raise Refused("\n".join(obstacles))
    onyx.host.show(f"AI is {state} in {onyx.workspace.root}.")


@hookimpl
def register_commands() -> list[click.Command]:
    return [plugins, doctor, shell_completion, config, trust, status, ai]


@hookimpl(tryfirst=True)
def status_items(onyx: Onyx) -> list[StatusItem]:
    if onyx.obstacles():
        state = "blocked"
    elif onyx.settings.get(KILL_SWITCH):
        state = "off"
    else:
        folders = (onyx.workspace.root, *onyx.workspace.root.parents)
        lines = "\n".join(read_config(folder / ".onyxnoai") for folder in folders).splitlines()
        state = "limited" if any(line.strip()[:1] not in "#!" for line in lines) else "on"
    trusted = "trusted" if onyx.workspace.trust.granted else "not trusted"
    return [StatusItem("ai", f"AI: {state}"), StatusItem("trust", f"Folder: {trusted}")]


@hookimpl(tryfirst=True)
def run_checks(onyx: Onyx) -> Iterator[Check]:
    from onyx_kernel._builtin.doctor import examine

    return examine(onyx, is_off=onyx.settings.get(KILL_SWITCH))


@hookimpl(tryfirst=True)
def find_owner(kind: str, name: str) -> str | None:
    return catalog.owner_of_command(name) if kind == "command" else catalog.owner_of_setting(name)
