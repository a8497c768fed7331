"""Every client's cache slots, within a memory budget.

A context takes far more memory than the tokens in it. So for each model and role, only the slots
at work and the last one used keep theirs. The others are parked, as copies of their state.
"""

from __future__ import annotations

from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterator

    from onyx_models._engine.slot import Slot
    from onyx_models._engine.tenant import Tenant


class SlotPool:
    def __init__(self) -> None:
        self._slots: dict[tuple[Tenant, str], Slot] = {}
        """The most recently used is last."""
        self._busy: set[Slot] = set()

    @contextmanager
    def using(self, tenant: Tenant, role: str) -> Iterator[Slot]:
        """Made on first use, since even an empty cache takes memory."""
        self._make_room(tenant, role)
        slot = self._slots.pop((tenant, role), None) or tenant.new_slot(role)
        self._slots[tenant, role] = slot
        slot.wake()
        self._busy.add(slot)
        try:
            yield slot
        finally:
            self._busy.remove(slot)
            self._make_room(tenant, role)

    def forget(self, tenant: Tenant, role: str) -> None:
        if slot := self._slots.get((tenant, role)):
            slot.forget()

    def forget_deleted(self) -> None:
        """Wipe what any process has deleted. A slot at work follows when its reply is over."""
        for slot in self._slots.values():
            if slot not in self._busy and slot.holds_deleted_text():
                slot.forget()

    def close(self, tenant: Tenant | None = None) -> None:
        """Save and free one tenant's slots, or all."""
        for key in [key for key in self._slots if tenant in (None, key[0])]:
            self._slots.pop(key).close()

    def _make_room(self, tenant: Tenant, role: str) -> None:
        for (other, its_role), slot in self._slots.items():
            is_rival = other is not tenant and (other.weights, its_role) == (tenant.weights, role)
            if is_rival and slot not in self._busy:
                slot.park()
        room = tenant.options["parked_bytes"]
        for key, slot in reversed(list(self._slots.items())):
            if (
                slot.parked_bytes
                and (room := room - slot.parked_bytes) < 0
                and key[0] is not tenant
            ):
                self._slots.pop(key).close()
