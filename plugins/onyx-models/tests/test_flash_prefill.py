import numpy as np
import pytest

from onyx_models._engine.flash_prefill import _transpose_values, flash_prefill

TOKENS = [9 + n * 7 % 256 for n in range(200)]


def test_a_state_that_was_handed_over_predicts_as_one_that_was_read_in_place(slot_of):
    without, with_flash = (slot_of("full", flash_attention=choice) for choice in ("off", "on"))
    plain, helped = without().sequence, without().sequence
    plain.extend(TOKENS)
    for end in (40, len(TOKENS) - 1):
        read = flash_prefill(helped, with_flash().sequence, TOKENS[:end], lambda: False)
        assert list(read)[-1] == end
        assert helped.tokens == TOKENS[:end]
    helped.extend(TOKENS[-1:])
    np.testing.assert_allclose(helped.logits(), plain.logits(), atol=0.02)


def test_a_state_of_two_caches_is_declined(slot_of):
    held = slot_of("sliding")().sequence
    held.extend(TOKENS[:8])
    with pytest.raises(ValueError, match="unknown layout"):
        _transpose_values(held.snapshot().data)
