import pytest

from memkit.format.titles import title_from


@pytest.mark.parametrize(
    ("said", "title"),
    [
        ("Look at /home/me/shop/db/pool.py again", "Look at pool.py again"),
        ("Look at ~/work/shop/db/pool.py again", "Look at pool.py again"),
        (
            "Review https://example.com/our-team/shop/pull/2",
            "Review https://example.com/our-team/shop/pull/2",
        ),
    ],
)
def test_a_long_path_is_shortened_and_an_address_is_not(said, title):
    assert title_from(said) == title
