import random

from onyx_kernel import folded
from onyx_rag._index.signature import lacking, signature_of


def test_a_signature_never_rules_out_what_its_text_holds_in_any_case():
    chance = random.Random(1)
    for _ in range(300):
        text = "".join(chance.choices("abAB_ (\nßİΣς用é", k=chance.choice([1, 5, 80, 3000])))
        signature, start = signature_of(text), chance.randrange(len(text))
        for whole in (text, text.lower()):
            assert not lacking([whole[start : start + chance.randrange(12)]])(signature)


def test_a_signature_rules_out_nearly_all_that_its_text_lacks():
    signature = signature_of("".join(f"def job_{n}(order): pass\n" for n in range(300)))
    assert sum(lacking(["order", f"refund_{n}"])(signature) for n in range(100)) >= 95


def test_a_signature_never_rules_out_a_part_that_is_cut_from_its_accents_or_folded():
    chance, letters = random.Random(1), "eiI\u0131İßﬁ\uff21ｶﾞ가\u11a8ᾳ\u0301\u0307\u0323\u0345\n"
    for _ in range(2000):
        text, start = "".join(chance.choices(letters, k=12)), chance.randrange(8)
        for whole in (text, folded(text)):
            assert not lacking([whole[start : start + 5]])(signature_of(text))
