"""The setting that chooses a mode. A workspace never may."""

from onyx_kernel import Setting

MODE = Setting(
    "onyxcode.agent.mode",
    "ask",
    "How much the agent may do unasked, until a session chooses otherwise. editAuto means edit.",
    choices=("plan", "ask", "edit", "editAuto", "auto"),
)
ALL = (MODE,)
