import pytest

from onyx_chat._light import is_light
from onyx_kernel import Model


@pytest.mark.parametrize(
    ("name", "parameters", "light"),
    [
        ("qwen2.5-coder:1.5b", None, True),
        ("SmolLM2-360M-Instruct", None, True),
        ("qwen2.5-coder-7b-instruct-q4_k_m", None, False),
        ("qwen3-30b-a3b", None, False),
        ("unnamed", None, False),
        ("unnamed", 3_085_938_688, True),
    ],
)
def test_a_model_is_light_by_its_weights_or_else_its_name(name, parameters, light):
    assert is_light(Model(name, 8192, parameters=parameters)) is light
