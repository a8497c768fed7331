"""Generated secrets, in their issuers' formats, and lines of Python that hold them."""

import base64
import json
import textwrap
from collections.abc import Callable
from random import Random
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits

ALNUM = ascii_letters + digits
URL_SAFE, BASE64, HEX = ALNUM + "-_", ALNUM + "+/", digits + "abcdef"
_WORDS = ("amber", "falcon", "harbor", "maple", "quartz", "tiger", "velvet", "winter")

_ANYWHERE = (
    'value = "{}"',
    "client = connect('{}', timeout=5)",
    'options = {{"login": "{}", "retries": 3}}',
    "# For staging, use {}",
    'API_TOKEN = "{}"',
)
_QUOTED = (_ANYWHERE[0], _ANYWHERE[1], _ANYWHERE[2], _ANYWHERE[4])
_PASSWORD = ('password = "{}"', "connect(user='app', passwd='{}')", '{{"db_password": "{}"}}')
_SECRET = ('client_secret = "{}"', "API_KEY = '{}'", '{{"auth_key": "{}"}}')

Kind = tuple[Callable[[], str], tuple[str, ...]]


def kinds(random: Random) -> dict[str, Kind]:
    """For each kind, a maker of secrets and the lines in which one may stand."""

    def of(alphabet: str, length: int) -> str:
        return "".join(random.choices(alphabet, k=length))

    def encoded(value: object) -> str:
        return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")

    def jwt() -> str:
        claims = encoded({"sub": of(digits, 9), "name": of(ascii_letters, 8)})
        return f"{encoded({'alg': 'HS256', 'typ': 'JWT'})}.{claims}.{of(URL_SAFE, 43)}"

    def pem() -> str:
        label = random.choice(("RSA ", "EC ", "OPENSSH ", "")) + "PRIVATE KEY"
        rows = textwrap.wrap(base64.b64encode(random.randbytes(610)).decode(), 64)
        return "\n".join([f"-----BEGIN {label}-----", *rows, f"-----END {label}-----"])

    def chosen() -> str:
        return random.choice(_WORDS).title() + of(digits, 2) + random.choice(("", "!", *_WORDS))

    shaped: dict[str, Callable[[], str]] = {
        "artifactory": lambda: "AKC" + of(ALNUM, 70),
        "aws key id": lambda: "AKIA" + of(ascii_uppercase + "234567", 16),
        "discord": lambda: f"M{of(ALNUM, 23)}.{of(URL_SAFE, 6)}.{of(URL_SAFE, 27)}",
        "github": lambda: "ghp_" + of(ALNUM, 36),
        "gitlab": lambda: "glpat-" + of(URL_SAFE, 20),
        "jwt": jwt,
        "mailchimp": lambda: f"{of(HEX, 32)}-us{random.randint(1, 20)}",
        "openai": lambda: f"sk-{of(ALNUM, 20)}T3BlbkFJ{of(ALNUM, 20)}",
        "pypi": lambda: "pypi-AgEIcHlwaS5vcmc" + of(URL_SAFE, 120),
        "sendgrid": lambda: f"SG.{of(URL_SAFE, 22)}.{of(URL_SAFE, 43)}",
        "slack": lambda: f"xoxb-{of(digits, 12)}-{of(digits, 13)}-{of(ALNUM, 24)}",
        "square": lambda: "sq0csp-" + of(URL_SAFE, 43),
        "stripe": lambda: "sk_live_" + of(ALNUM, 24),
        "telegram": lambda: f"{of(digits, 10)}:AA{of(URL_SAFE, 33)}",
        "twilio": lambda: "SK" + of(HEX, 32),
    }
    return {name: (make, _ANYWHERE) for name, make in shaped.items()} | {
        "aws secret": (lambda: of(BASE64, 40), ('aws_secret_access_key = "{}"',)),
        "azure": (lambda: of(BASE64, 86) + "==", ('store = "AccountName=app;AccountKey={};"',)),
        "cloudant": (lambda: of(HEX, 64), ('cloudant_pw = "{}"',)),
        "ibm cloud": (lambda: of(URL_SAFE, 44), ('ibm_cloud_iam_key = "{}"',)),
        "ibm hmac": (lambda: of(HEX, 48), ('cos_hmac_secret_access_key = "{}"',)),
        "npm": (lambda: "npm_" + of(ALNUM, 36), ("# //npm.corp.test/:_authToken={}",)),
        "softlayer": (lambda: of(ascii_lowercase + digits, 64), ('softlayer_api_key = "{}"',)),
        "private key": (pem, ('PEM = """{}"""',)),
        "password in a url": (lambda: of(ALNUM, 12), ('url = "postgres://app:{}@db.test/app"',)),
        "chosen password": (chosen, _PASSWORD),
        "one-word password": (lambda: random.choice(_WORDS) + random.choice(_WORDS), _PASSWORD),
        "random password": (lambda: of(ALNUM + "!#%&*@^", 16), _PASSWORD),
        "named secret": (lambda: of(ALNUM, random.randint(20, 40)), _SECRET),
        "unnamed base64": (lambda: of(BASE64, random.randint(32, 64)), _QUOTED),
        "unnamed hex": (lambda: of(HEX, random.choice((32, 40, 48, 64))), _QUOTED),
    }
