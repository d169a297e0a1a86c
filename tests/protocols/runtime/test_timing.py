"""The pause after a step, on a clock that the test moves."""

import pytest

from adkg.protocols.runtime.timing import Pacer, Timing

USUAL = Timing.for_size(64)


def pauses(timing, *loads, idle=0.0):
    """Each step ends so many seconds after it was due."""
    now = 0.0
    pacer = Pacer(timing, lambda: now)
    for load in loads:
        if idle:
            now += idle
            pacer.woken()
        now += load
        pause = pacer.next_pause()
        now += pause
        yield pause


def test_it_is_four_times_the_load_within_its_bounds():
    expected = [USUAL.pace / 3, 0.08, 4 * USUAL.pace]
    assert list(pauses(USUAL, 0.001, 0.02, 5)) == pytest.approx(expected)


def test_a_load_fades():
    first, second, *_, last = pauses(USUAL, 0.04, *[0] * 20)
    assert first > second > last == pytest.approx(USUAL.pace / 3)


def test_waiting_for_frames_is_no_load():
    assert list(pauses(USUAL, 0, 0, idle=60)) == pytest.approx([USUAL.pace / 3] * 2)


@pytest.mark.parametrize("timing", [Timing.of_pace(0.01), Timing.for_size(15)])
def test_a_chosen_pause_and_a_small_committees_stay_as_they_are(timing):
    assert list(pauses(timing, 0, 5)) == [timing.pace] * 2


def test_without_a_clock_it_is_the_usual_one():
    assert Pacer(USUAL, None).next_pause() == USUAL.pace
