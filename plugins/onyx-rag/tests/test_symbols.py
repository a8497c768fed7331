import pytest

from onyx_rag._text.symbols import defined_names


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "async def total(items):\n    return add(items, {\n"),
        ("a.rb", "  def self.total\n  end"),
        ("a.js", "export const total = async (items) => {\n  if (items) {\n    add(items);\n"),
        ("a.ts", "  private total(items: Item[]): number {\n"),
        ("a.go", "func (b *Basket) total() int {\n"),
        ("a.rs", "pub(crate) fn total() -> u32 {\n"),
        ("a.c", "static int\ntotal (struct item *items,\n       int count)\n{\n"),
        ("a.cc", "int Basket::total()\n{\n"),
        ("A.java", "    public List<Item> total(int count) {\n"),
        ("a.kt", "    private suspend fun total(): Int {\n"),
        ("a.swift", "public func total() -> Int {\n"),
        ("a.php", "    public static function total($items)\n"),
        ("a.lua", "local function total(items)\n"),
        ("a.ex", "  defp total(items) do\n"),
        ("a.sh", "total() {\n"),
    ],
)
def test_a_definition_is_named_and_a_call_is_not(path, text):
    assert defined_names(path, text) == ["total"]


def test_prose_defines_nothing():
    assert defined_names("README.md", "the function returns a total") == []
