"""The sandbox, for `onyx doctor`."""

from onyx_kernel import Check, Confinement, Launch, Onyx, OnyxError, Refused, Sandbox


def checks(onyx: Onyx) -> list[Check]:
    try:
        onyx.get(Sandbox).confine(Launch([onyx.python], "doctor"), Confinement(network=False))
    except Refused:
        raise
    except OnyxError as error:
        return [Check("sandbox", "failed", "Child processes cannot be confined.", str(error))]
    return [Check("sandbox", "ok", "Child processes can be confined.")]
