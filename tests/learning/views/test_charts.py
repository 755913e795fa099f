from datetime import date, timedelta

import pytest

from learning.memories.effectiveness import Week
from learning.text.formatting import compact, percent
from learning.views.charts import Chart
from learning.views.metrics import repeats_chart

DAYS = [date(2025, 1, 6) + timedelta(weeks=number) for number in range(4)]


def test_bars_stack_under_a_round_top():
    chart = Chart("", DAYS[:1], {"a": [3], "b": [4]}, compact)
    assert [words for _, words in chart.ticks()] == ["0", "4", "8"]
    assert [(top, height) for _, _, top, _, height in chart.bars()] == [(62.5, 37.5), (12.5, 50)]


def test_a_line_passes_over_a_gap_and_a_lone_point_shows():
    assert len(list(Chart("", DAYS, {"a": [0.1, None, 0, 1]}, percent, lines=True).strokes())) == 2
    assert list(Chart("", DAYS[:2], {"a": [None, 1]}, percent, lines=True).strokes()) == [(0, 75, 0, 75, 0)]


@pytest.mark.parametrize(
    ("sessions", "repeats", "trend"),
    [(5, [4, 4, 1, 0], "Falling"), (5, [0, 1, 4, 4], "Rising"), (5, [2, 2, 2, 2], "Steady"), (1, [4, 4, 0, 0], "")],
)
def test_a_trend_is_named_only_with_enough_sessions(sessions, repeats, trend):
    weeks = [Week(day, sessions, count, 0) for day, count in zip(DAYS, repeats, strict=True)]
    assert repeats_chart(weeks).figure == trend


@pytest.mark.parametrize(("number", "words"), [(0, "0"), (999, "999"), (1500, "1.5k"), (999_999, "1M")])
def test_large_numbers_are_short(number, words):
    assert compact(number) == words


def test_fewer_dates_are_shown_when_they_have_years():
    days = [date(2020, 1, 1) + timedelta(days=number) for number in range(60)]
    assert len(Chart("", days, {"a": [1] * 60}, compact).dates()) == 3
