"""How much speculation speeds up a rewrite that mostly copies its input."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import psutil

from _harness import arguments, model_file, report
from onyx_kernel import Onyx, RawPrompt

BATCH_SIZES = (1, 4, 8, 16, 32, 64)
WINDOW = 2048
END = "# End"
# A general model knows no next-edit format, so it is shown the job. What it then writes is its own.
EXAMPLE = """\
# Before:
def area(w, h):
    size = w * h
    print(size)
    return size
# After renaming size to surface:
def area(w, h):
    surface = w * h
    print(surface)
    return surface
# End

"""
# Regions in which the starter model makes the rename, and changes nothing else.
RENAMES = [
    (
        "total",
        "amount",
        '''\
def invoice(order, prices, customer):
    """Work out what a customer owes for an order."""
    total = 0
    for line in order.lines:
        price = prices.get(line.product)
        if price is None:
            raise KeyError(f"No price for {line.product}")
        total += price * line.quantity
    if customer.is_member and order.coupon is not None:
        total -= order.coupon.discount
    shipping = shipping_cost(order.weight, customer.address)
    log.info("Order %s is ready to be billed", order.id)
    return Invoice(customer=customer, due=total + shipping)
''',
    ),
    (
        "res",
        "response",
        """\
async function loadProfile(userId, options = {}) {
  const url = new URL(`/api/users/${userId}`, options.baseUrl);
  const headers = { Accept: "application/json", ...options.headers };
  const res = await fetch(url, { headers, signal: options.signal });
  if (!res.ok) {
    throw new Error("The profile could not be loaded");
  }
  const profile = await res.json();
  profile.createdAt = new Date(profile.createdAt);
  cache.set(userId, profile);
  return profile;
}
""",
    ),
    (
        "seen",
        "visited",
        """\
def reachable(graph, start):
    queue = deque([start])
    order = []
    seen = set()
    seen.add(start)
    while queue:
        node = queue.popleft()
        order.append(node)
        for neighbour in sorted(graph.get(node, ())):
            if neighbour not in seen:
                seen.add(neighbour)
                queue.append(neighbour)
    if len(order) != len(graph):
        log.warning("Some nodes cannot be reached from %s", start)
    return order
""",
    ),
]


def rewrite_figures(model: Path, threads: int, quick: bool) -> dict[str, object]:
    """Both sides have read the prompt beforehand, as they have once the cursor has rested."""
    sides = (True, False)
    ratios, rates, same, renamed = list[float](), list[float](), True, 0
    with ExitStack() as stack:
        engines = {speculates: _open(model, threads, speculates, stack) for speculates in sides}
        for number, (old, new, region) in enumerate(RENAMES * (1 if quick else 3)):
            # As in an editor, the user has changed the first site, and the model writes the rest.
            start, rest = re.split(rf"\b{old}\b", region, maxsplit=1)
            text = f"{EXAMPLE}# Before:\n{region}# After renaming {old} to {new}:\n{start}{new}"
            order = sorted(sides, reverse=number % 2 == 1)
            runs = {side: _rewrite(engines[side], text, rest + END) for side in order}
            (fast, seconds, tokens), (slow, plain_seconds, _) = runs[True], runs[False]
            ratios.append(plain_seconds / seconds)
            rates.append(tokens / seconds)
            same &= fast == slow
            renamed += fast == re.sub(rf"\b{old}\b", new, rest)
    return {
        "rewrite_speedup": median(ratios),
        "rewrite_speedup_worst": min(ratios),
        "rewrite_ceiling": _ceiling(model, threads),
        "rewrite_same_output": same,
        "rewrite_renamed_share": renamed / len(ratios),
        "rewrite_tokens_a_second": median(rates),
    }


def _open(model: Path, threads: int, speculates: bool, stack: ExitStack) -> Onyx:
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    settings = {
        "onyxcode.ai.nextEditModel": str(model),
        "onyxcode.ai.threads": threads,
        "onyxcode.ai.contextSize": WINDOW,
        "onyxcode.ai.speculativeDecoding.enabled": speculates,
    }
    return stack.enter_context(
        Onyx(folder, home=folder, installed=["onyx-models"], settings=settings)
    )


def _rewrite(onyx: Onyx, text: str, region: str) -> tuple[str, float, int]:
    turn = onyx.new_turn()
    onyx.complete(RawPrompt((text,), turn, role="nextEdit", max_tokens=0)).read()
    prompt = RawPrompt((text,), turn, role="nextEdit", max_tokens=256, stop=(END,), expected=region)
    started = time.perf_counter()
    done = onyx.complete(prompt).read()
    return done.text, time.perf_counter() - started, done.tokens_out


def _ceiling(model: Path, threads: int) -> float:
    """In a process of its own, since the engine pins the thread that computes."""
    argv = [sys.executable, __file__, "--rates", f"--model={model}", f"--threads={threads}"]
    rates = json.loads(subprocess.check_output(argv))
    return float(max(rates) / rates[0])


def _batch_rates(model: Path, threads: int) -> list[float]:
    """Tokens a second at each batch size, with logits for every token, after a short prompt."""
    from onyx_models._engine.launch import options_for
    from onyx_models._engine.loader import load_placed
    from onyx_models._engine.sequence import Sequence
    from onyx_models._engine.vocabulary import Vocabulary

    with ExitStack() as stack:
        options = options_for(_open(model, threads, False, stack), model)
    loaded, options = load_placed(options)
    vocabulary, sequence = Vocabulary(loaded), Sequence(loaded, options)
    prompt = vocabulary.encode(EXAMPLE + RENAMES[0][2] * 2)
    start = len(prompt) - max(BATCH_SIZES)
    sequence.extend(prompt[:start])

    def rate(size: int) -> float:
        sequence.keep_prefix_of(prompt[: start + 1])
        started = time.perf_counter()
        sequence.extend(prompt[start : start + 1], prompt[start + 1 : start + size])
        return size / (time.perf_counter() - started)

    # The first step at a new size also builds its graph, which a steady run would not.
    rounds = [[median(rate(size) for _ in range(3)) for size in BATCH_SIZES] for _ in range(7)]
    return [median(rates) for rates in zip(*rounds, strict=True)]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--model", type=Path, help="a GGUF file; the starter model by default")
    parser.add_argument("--threads", type=int, default=psutil.cpu_count(logical=False))
    parser.add_argument("--rates", action="store_true", help=argparse.SUPPRESS)
    chosen = parser.parse_args()
    model = model_file(chosen.model)
    if chosen.rates:
        print(json.dumps(_batch_rates(model, chosen.threads)))
    else:
        report(rewrite_figures(model, chosen.threads, chosen.quick), chosen.json)


if __name__ == "__main__":
    main()
