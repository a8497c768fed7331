import runpy
from pathlib import Path

GENERATOR = Path(__file__).parents[3] / "editors" / "generate.py"


def test_the_extensions_types_settings_and_schema_are_those_of_the_code():
    generated = runpy.run_path(str(GENERATOR))["generated"]()
    stale = [path.name for path, text in generated.items() if path.read_text("utf-8") != text]
    assert not stale, "Run `./run python editors/generate.py`."
