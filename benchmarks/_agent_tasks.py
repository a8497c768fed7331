"""Twenty small tasks. Neither side sees a task's test, which runs beside its finished files."""

from attrs import frozen


@frozen
class Task:
    name: str
    request: str
    files: dict[str, str]
    test: str


TASKS = (
    Task(
        "constant",
        "Raise TIMEOUT in settings.py to 45.",
        {"settings.py": 'NAME = "mailer"\nTIMEOUT = 10\nRETRIES = 3\n'},
        "from settings import *\nassert (NAME, TIMEOUT, RETRIES) == ('mailer', 45, 3)",
    ),
    Task(
        "off-by-one",
        "total_up_to in series.py leaves out n itself. Fix it.",
        {"series.py": "def total_up_to(n):\n    return sum(range(n))\n"},
        "from series import *\nassert [total_up_to(n) for n in (0, 1, 4)] == [0, 1, 10]",
    ),
    Task(
        "comparison",
        "is_adult in people.py must also be true for someone who is exactly 18.",
        {"people.py": "def is_adult(age):\n    return age > 18\n"},
        "from people import *\nassert [is_adult(n) for n in (17, 18, 19)] == [False, True, True]",
    ),
    Task(
        "empty-input",
        "Make average in stats.py return 0 for an empty list.",
        {"stats.py": "def average(values):\n    return sum(values) / len(values)\n"},
        "from stats import *\nassert (average([]), average([1, 2])) == (0, 1.5)",
    ),
    Task(
        "missing-import",
        "circle.py fails with a NameError. Add the import that it lacks.",
        {"circle.py": "def circumference(radius):\n    return 2 * math.pi * radius\n"},
        "from circle import *\nassert round(circumference(1), 2) == 6.28",
    ),
    Task(
        "syntax-error",
        "Fix the syntax error in parity.py.",
        {"parity.py": "def is_even(n)\n    return n % 2 == 0\n"},
        "from parity import *\nassert is_even(4) and not is_even(7)",
    ),
    Task(
        "missing-return",
        "shout in voice.py gives None. It should give the text in upper case.",
        {"voice.py": "def shout(text):\n    text.upper()\n"},
        "from voice import *\nassert shout('hey') == 'HEY'",
    ),
    Task(
        "new-file",
        "Write palindrome.py, with a function is_palindrome(text).",
        {},
        "from palindrome import *\nassert is_palindrome('level') and not is_palindrome('lever')",
    ),
    Task(
        "new-function",
        "money.py needs a second function, to_euros(cents), that divides by 100.",
        {"money.py": "def to_cents(euros):\n    return round(euros * 100)\n"},
        "from money import *\nassert (to_euros(250), to_cents(2.5)) == (2.5, 250)",
    ),
    Task(
        "new-method",
        "Give Stack in stack.py a method size() that returns the number of items.",
        {
            "stack.py": "class Stack:\n    def __init__(self):\n        self.items = []\n\n"
            "    def push(self, item):\n        self.items.append(item)\n"
        },
        "from stack import *\ns = Stack()\ns.push(1)\ns.push(2)\nassert s.size() == 2",
    ),
    Task(
        "default-argument",
        "Give the parameter separator of join_words in words.py a default of one space.",
        {"words.py": "def join_words(words, separator):\n    return separator.join(words)\n"},
        "from words import *\nassert join_words('ab') + join_words('cd', '-') == 'a bc-d'",
    ),
    Task(
        "stub",
        "Implement count_vowels in letters.py.",
        {
            "letters.py": 'def count_vowels(text):\n    """How many of a, e, i, o and u the text'
            ' has."""\n    raise NotImplementedError\n'
        },
        "from letters import *\nassert (count_vowels('education'), count_vowels('xz')) == (5, 0)",
    ),
    Task(
        "raise",
        "withdraw in bank.py should raise ValueError when amount is more than balance.",
        {"bank.py": "def withdraw(balance, amount):\n    return balance - amount\n"},
        "import unittest\nfrom bank import *\nassert withdraw(5, 5) == 0\n"
        "unittest.TestCase().assertRaises(ValueError, withdraw, 5, 6)",
    ),
    Task(
        "sort-order",
        "ranking in scores.py should put the highest score first.",
        {"scores.py": "def ranking(scores):\n    return sorted(scores)\n"},
        "from scores import *\nassert ranking([2, 9, 4]) == [9, 4, 2]",
    ),
    Task(
        "mutable-default",
        "add_tag in tags.py shares its default list between calls. Fix that.",
        {"tags.py": "def add_tag(tag, tags=[]):\n    tags.append(tag)\n    return tags\n"},
        "from tags import *\nadd_tag('a')\nassert add_tag('b') == ['b']\n"
        "assert add_tag('d', ['c']) == ['c', 'd']",
    ),
    Task(
        "delete-function",
        "Remove the function old_slug from slugs.py.",
        {
            "slugs.py": 'def old_slug(title):\n    return title.replace(" ", "_")\n\n\n'
            'def slug(title):\n    return title.lower().replace(" ", "-")\n'
        },
        "import slugs\nassert slugs.slug('A B') == 'a-b' and not hasattr(slugs, 'old_slug')",
    ),
    Task(
        "json",
        "Turn debug off in config.json.",
        {"config.json": '{\n  "debug": true,\n  "workers": 4\n}\n'},
        "import json\nassert json.load(open('config.json')) == {'debug': False, 'workers': 4}",
    ),
    Task(
        "one-of-several",
        "In units.py, hours is wrong: an hour has 3600 seconds.",
        {
            "units.py": "def minutes(n):\n    return n * 60\n\n\ndef hours(n):\n"
            "    return n * 360\n\n\ndef days(n):\n    return n * 86400\n"
        },
        "from units import *\nassert (minutes(1), hours(1), days(1)) == (60, 3600, 86400)",
    ),
    Task(
        "two-files",
        "Rename VAT to TAX_RATE in rates.py and in invoice.py.",
        {
            "rates.py": "VAT = 0.5\n",
            "invoice.py": "from rates import VAT\n\n\ndef tax(net):\n    return net * VAT\n",
        },
        "import invoice, rates\nassert (invoice.tax(4), rates.TAX_RATE) == (2, 0.5)\n"
        "assert not hasattr(rates, 'VAT')",
    ),
    Task(
        "unnamed-file",
        "The function farewell spells Goodbye wrongly. Correct it.",
        {
            "opening.py": 'def welcome():\n    return "Welcome"\n',
            "closing.py": 'def farewell():\n    return "Godbye"\n',
        },
        "from closing import *\nfrom opening import *\n"
        "assert (welcome(), farewell()) == ('Welcome', 'Goodbye')",
    ),
)
