import math

import pytest

from pearl_ros.abstraction.expressions import parse
from pearl_ros.errors import PearlError

STATE = {"red.x": 1, "red.y": 2, "red.z": 12, "red.yaw": 9, "blue.x": 4, "blue.y": 6, "blue.z": 0, "blue.yaw": 0}
STATE |= {"tray_x": 1, "tray_y": 3, "holding": 0, "speed": -2}


def value(text):
    return parse(text, list(STATE))(list(STATE.values()))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("red.x - 2 * blue.x / 4 + -speed ** 2", -5),
        ("distance(red, blue)", 13),
        ("distance(red.xy, blue.xy)", 5),
        ("distance(red, tray)", 1),
        ("distance(red, (4, blue.y))", 5),
        ("distance(speed, red.x)", 3),
        ("min(3, red.x, 2) + max(speed, -7) + abs(speed)", 1),
        ("atan2(1, 0) + sin(0) + cos(pi) + sqrt(blue.x)", math.pi / 2 + 1),
        ("0 < red.x <= 1 and not holding", 1),
        ("0 < red.x < 1 or holding == true", 0),
        ("red.z > blue.z + 0.02\n  and speed != 2 and red.y >= 2", 1),
        ("speed and red.y", 1),
        ("1e-3 / holding", math.inf),
    ],
)
def test_an_expression_has_its_usual_value(text, expected):
    assert value(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("red.w > 1", "unknown variable 'red.w'. Did you mean 'red"),
        ("distance(rde, blue)", "Did you mean 'red'"),
        ("distanse(red, blue)", "Did you mean 'distance'"),
        ("distance(red, speed)", "no coordinate in common"),
        ("abs(1, 2)", "takes one value"),
        ("holding = 1", "cannot read"),
        ("", "cannot read"),
        ("__import__('os').getcwd()", "not allowed"),
        ("[holding][0]", "not allowed"),
        ("'text'", "not allowed"),
        ("holding in (0, 1)", "not allowed"),
        ("1+(" * 100 + "1" + ")" * 100, "nested too deeply"),
        ("1+" * 2000 + "1", "at most 2,000 characters"),
        ("9" * 400, "cannot read"),
        (3, "is text"),
    ],
)
def test_anything_else_is_refused_in_one_line(text, message):
    with pytest.raises(PearlError, match=message) as refusal:
        value(text)
    assert "\n" not in str(refusal.value)
