import math

import pytest

from pearl_ros.robot.skills.description import Source
from pearl_ros.robot.skills.feeds import Feed, RobotClock
from pearl_ros.robot.skills.task import Reading


class Bench:
    """A feed on a clock that the test turns."""

    def __init__(self, **keys):
        self.now = 100.0
        source = Source(topic="a", type="std_msgs/msg/Float64", field="data", **keys)
        self.feed = Feed(Reading("a", source, [""], []), RobotClock(lambda: self.now))

    def after(self, seconds, value=None, age=None):
        """What the feed lacks then, having heard `value` if there is one."""
        self.now += seconds
        if value is not None:
            self.feed.hear([value], None if age is None else self.now - age)
        return self.feed.lack()

    def skill(self, value=None):
        self.feed.begin(skill=True)
        self.after(1, value)
        self.feed.end()


@pytest.mark.parametrize("period", [0.01, 0.3, 2.0])
def test_a_stream_is_recognised_and_must_publish_again_after_each_skill(period):
    bench = Bench()
    assert bench.after(period, 1)
    while bench.after(period, 1):
        pass
    assert bench.feed.on_change is False
    bench.skill(2)
    assert "nothing new" in bench.after(2) and not bench.feed.overdue()
    assert "nothing new" in bench.after(2) and bench.feed.overdue()
    assert not bench.after(period, 2)


def test_a_message_that_arrives_after_the_skill_but_was_taken_during_it_is_not_used():
    bench = Bench(on_change=False)
    bench.skill()
    assert "0.3 s old" in bench.after(0.1, 1, age=0.3)
    assert not bench.after(0.3, 2, age=0.3)


def test_a_clock_that_a_reset_turns_back_does_not_make_every_stamp_old():
    bench = Bench(on_change=False)
    bench.skill()
    bench.after(-100)
    assert not bench.after(0.1, 1, age=0.01)


def test_a_source_that_publishes_on_change_keeps_its_value_and_is_given_time_to_change():
    bench = Bench()
    bench.after(0, 0)
    bench.after(0.001, 0)  # a latched message may come twice
    assert not bench.after(3.1) and bench.feed.on_change
    for value in range(1, 6):
        bench.skill()
        assert bench.after(0.1)
        assert not bench.after(0.1, value) and bench.feed.values == [value]
    bench.skill()
    assert bench.after(0.2) and not bench.after(0.2)


def test_one_that_has_always_changed_before_the_skill_ended_is_not_waited_for():
    bench = Bench(initial=0)
    for value in (1, 0, 1):
        bench.skill(value)
    bench.skill()
    assert not bench.after(0.006)


def test_settle_is_waited_out_even_by_a_stream():
    bench = Bench(on_change=False, settle=0.5)
    bench.skill()
    assert bench.after(0.4, 1) and not bench.after(0.2, 1)


def test_a_nan_or_a_lost_publisher_takes_the_last_value_away():
    bench = Bench(initial=0, settle=0)
    assert not bench.after(1)
    assert "NaN" in bench.after(1, math.nan)
    assert not bench.after(1, 1)
    bench.feed.absence = "nothing publishes /a"
    assert bench.after(1) == "nothing publishes /a"


def test_simulated_time_that_has_not_begun_or_has_stopped_is_trouble():
    times = {"robot": 0.0, "wall": 0.0}
    clock = RobotClock(lambda: times["robot"], lambda: times["wall"])
    assert clock.trouble()
    times["robot"] = 500.0
    assert not clock.trouble() and clock.elapsed() == 0
    times["wall"] = 11.0
    assert clock.trouble()
