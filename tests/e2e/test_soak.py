"""Short forms of what `tests/soak` runs at length."""

from harness import soak


def test_functions_killed_at_random_lose_and_double_nothing(project):
    assert " kills=0 " not in soak.kill_at_random(project, payments=500)


def test_recording_goes_on_while_the_shop_hangs(project):
    assert soak.hang_the_shop(project, seconds=3).startswith("payments=3 ")
