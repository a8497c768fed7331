"""The setting that chooses a mode. A workspace never may."""

from onyx_kernel import Setting

MODE = Setting(
    "onyxcode.agent.mode",
    "ask",
    "The default mode: what the agent may do without asking. editAuto is the same as edit.",
    choices=("plan", "ask", "edit", "editAuto", "auto"),
)
ALL = (MODE,)
