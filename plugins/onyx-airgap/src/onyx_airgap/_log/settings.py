"""The log's settings. Both are the user's alone: a project must not hide what it did."""

from typing import Any

from onyx_kernel import Setting

ENABLED = Setting(
    "onyx.privacy.activityLog.enabled",
    True,
    "Keep a local log of what Onyx did: counts and names, never a prompt or a reply.",
)
RETENTION_DAYS = Setting(
    "onyx.privacy.activityLog.retentionDays",
    365,
    "Delete a month of the activity log once all of it is this many days old. 0 keeps it all.",
    bounds=(0, 36_500),
)
ALL: list[Setting[Any]] = [ENABLED, RETENTION_DAYS]
