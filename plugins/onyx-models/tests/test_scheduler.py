from collections import Counter

import pytest

from onyx_models._engine.messages import RANKS, WARMING
from onyx_models._engine.scheduler import HEAD_START_SECONDS, Job, Schedule


def job(role, warming=False, client="a"):
    return Job((client, role), RANKS[role] + WARMING * warming)


def schedule_of(*jobs):
    schedule = Schedule()
    for each in jobs:
        schedule.add(each)
    return schedule


def steps(schedule, count, seconds=0.1):
    taken = []
    for _ in range(count):
        taken.append(schedule.next())
        schedule.note(taken[-1], seconds)
    return taken


def test_any_clients_completion_interrupts_chat_and_chat_interrupts_warming():
    jobs = job("completion", client="b"), job("chat"), job("nextEdit", warming=True)
    schedule = schedule_of(*reversed(jobs))
    assert list(map(schedule.interrupts, jobs)) == [False, True, True]
    for expected in jobs:
        assert schedule.next() is expected
        schedule.remove(expected)


@pytest.mark.parametrize("role", ["completion", "chat"])
def test_a_request_ends_only_its_own_clients_warming_and_lets_the_batch_finish(role):
    own, others = job(role, warming=True), job(role, warming=True, client="b")
    schedule = schedule_of(own, others, job(role))
    assert schedule.next() is own
    assert (own.cancelled, others.cancelled, schedule.interrupts(own)) == (True, False, False)


def test_one_clients_replies_take_turns_and_those_of_two_share_the_time():
    first, second, others = job("chat"), job("chat"), job("chat", client="b")
    schedule = schedule_of(first, second)
    assert set(steps(schedule, 50)) == {first}
    schedule.remove(second)
    schedule.add(others)
    assert Counter(steps(schedule, 10)) == {first: 5, others: 5}


def test_endless_suggestions_get_a_head_start_and_then_half_of_the_time():
    chat, completion = job("chat"), job("completion")
    schedule = schedule_of(chat, completion)
    assert steps(schedule, 4, HEAD_START_SECONDS / 4) == [completion] * 4
    assert Counter(steps(schedule, 100, 0.125)) == {chat: 50, completion: 50}


def test_a_chat_whose_every_batch_is_interrupted_is_at_last_left_to_finish_one():
    schedule = schedule_of(chat := job("chat"))
    for _ in range(3):
        schedule.add(completion := job("completion"))
        assert schedule.interrupts(chat)
        schedule.note(chat, HEAD_START_SECONDS * 0.4)
        schedule.remove(completion)
    schedule.add(job("completion"))
    assert schedule.next() is chat
    assert not schedule.interrupts(chat)
