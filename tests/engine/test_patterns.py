"""The compiled search behind LIKE finds what Python's does."""

import random

import pyarrow as pa
import pytest

from gateway.engine.selection.patterns import like


@pytest.mark.parametrize("letters", ["ab", "a" * 30 + "b", "abcé€"])
def test_a_text_is_found_wherever_it_lies(letters):
    """With few letters nearly every place is a candidate, which hands the search over to the C library."""
    rng = random.Random(letters)

    def some(most):
        return "".join(rng.choices(letters, k=rng.randint(1, most)))

    strings = [some(rng.choice([3, 70, 2000]))[1:] for _ in range(300)]
    array = pa.array(["skipped", *strings])[1:]
    for text in (some(rng.choice([1, 2, 3, 9, 90])) for _ in range(200)):
        assert like(array, f"%{text}%").tolist() == [text in each for each in strings], text
