# ruff: noqa: RUF001

import pytest

from onyx_fim import FimTemplate
from onyx_fim._templates import TEMPLATES, Gap, Snippet, choose, render
from onyx_kernel import Control, Model, hookimpl

LAYOUTS = {
    "qwen": "<|fim_prefix|>P<|fim_suffix|>S<|fim_middle|>",
    "codegemma": "<|fim_prefix|>P<|fim_suffix|>S<|fim_middle|>",
    "starcoder": "<fim_prefix>P<fim_suffix>S<fim_middle>",
    "granite": "<|filename|>a.py\n<|fim_prefix|><|fim_suffix|>S<|fim_middle|>P",
    "mellum": "<filename>a.py\n<fim_suffix>S<fim_prefix>P<fim_middle>",
    "codellama": "<PRE> P <SUF>S <MID>",
    "deepseek": "<｜fim▁begin｜>P<｜fim▁hole｜>S<｜fim▁end｜>",
    "codestral": "[SUFFIX]S[PREFIX]P",
    "seedcoder": "<[fim-suffix]>S<[fim-prefix]>P<[fim-middle]>",
    "none": "P",
}
RELATED = [Snippet("b.py", "def f(x)")]


def spelled(parts):
    return "".join(part.spelling if isinstance(part, Control) else part for part in parts)


@pytest.mark.parametrize("name", TEMPLATES)
def test_each_family_has_its_exact_layout(name):
    assert spelled(render(TEMPLATES[name], Gap("P", "", "S"), "a.py")) == LAYOUTS[name]
    assert spelled(render(TEMPLATES[name], Gap("P", "T", "S"), "a.py")) == LAYOUTS[name] + "T"


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_models_tokens_choose_its_family(name):
    controls = frozenset({*TEMPLATES[name].tokens, *TEMPLATES[name].ends, "<|endoftext|>"})
    assert choose("auto", Model(f"qwen-coder-{name}", 512, controls=controls)).name == name


def test_granite_is_given_the_cursors_line_as_the_start_of_its_answer():
    text = spelled(render(TEMPLATES["granite"], Gap("a\n  b", "c", "S"), "a.py"))
    assert text.endswith("<|fim_prefix|>a\n<|fim_suffix|>S<|fim_middle|>  bc")


def test_sentencepiece_spellings_count():
    controls = frozenset({"▁<PRE>", "▁<SUF>", "▁<MID>"})
    assert choose("auto", Model("m", 512, controls=controls)).name == "codellama"


@pytest.mark.parametrize(
    ("model", "family"),
    [
        ("qwen2.5-coder:1.5b-base", "qwen"),
        ("Qwen/Qwen3-Coder-30B", "qwen"),
        ("CodeLlama-7b", "codellama"),
        ("deepseek-coder-v2", "deepseek"),
        ("starcoder2:3b", "starcoder"),
        ("Seed-Coder-8B-Base", "seedcoder"),
        ("codestral:22b", "codestral"),
        ("codegemma:2b", "codegemma"),
        ("granite4:350m", "granite"),
        ("granite-code:8b", "starcoder"),
        ("stable-code:3b", "starcoder"),
        ("JetBrains/Mellum-4b-base", "mellum"),
        ("llama3.2", "none"),
    ],
)
def test_where_tokens_are_unknown_the_name_decides(model, family):
    assert choose("auto", Model(model, 512)).name == family


def test_a_model_without_qwens_separator_never_gets_its_repository_format():
    model = Model("m", 512, controls=frozenset(TEMPLATES["qwen"].tokens))
    assert not choose("auto", model).separates_files


def test_a_plugin_can_add_a_format(scratch):
    class Mine:
        @hookimpl
        def register_fim_templates(self):
            return [FimTemplate("mine", ("<S>", "{suffix}", "<P>", "{prefix}"), named="scripted")]

    scratch.installed = ["onyx-fim"]
    scratch.write({"a.py": "x = 1\n"})
    scratch.run("complete", "a.py:1:5", plugins=[Mine()])
    assert scratch.backend.last_raw_prompt == "<S>1\n<P>x = "


def test_the_setting_outranks_the_model():
    assert choose("starcoder", Model("codellama", 512)).name == "starcoder"


def test_qwen_gets_other_files_in_its_repository_format():
    assert spelled(render(TEMPLATES["qwen"], Gap("P", "", "S"), "a.py", RELATED, "shop")) == (
        "<|repo_name|>shop\n<|file_sep|>b.py\ndef f(x)\n<|file_sep|>a.py\n" + LAYOUTS["qwen"]
    )


def test_other_families_get_other_files_as_comments():
    parts = render(TEMPLATES["none"], Gap("P", "", "S"), "a.go", RELATED)
    assert spelled(parts) == "// From b.py:\n// def f(x)\n\nP"


def test_a_token_spelled_in_a_file_stays_text():
    parts = render(TEMPLATES["qwen"], Gap("<|fim_middle|>", "", "{prefix}"), "a.py")
    assert [part for part in parts if isinstance(part, str)] == ["<|fim_middle|>", "{prefix}"]
