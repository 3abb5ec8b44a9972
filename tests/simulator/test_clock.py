from queue import SimpleQueue

from simulator.clock import FastClock


def test_time_holds_still_while_an_answer_is_due_or_news_waits():
    clock, inbox = FastClock(wall=1000), SimpleQueue()
    assert clock.wait(inbox, until=30, busy=True) is None
    inbox.put("reading")
    assert clock.wait(inbox, until=30, busy=False) == "reading"
    assert clock.now().monotonic == 0


def test_time_steps_to_what_is_awaited_but_never_past_its_stop():
    clock, steps = FastClock(wall=1000), []
    clock.stop_at = 45
    clock.followers.append(steps.append)
    for until in (30, 60, 60):
        clock.wait(SimpleQueue(), until, busy=False)
    assert [(now.monotonic, now.wall) for now in steps] == [(30, 1030), (45, 1045)]
