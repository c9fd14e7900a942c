"""Which of NumPy's functions are not the C library's on this processor."""

import functools
import math

ONE_ARGUMENT = "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 expm1 log log2 log10 log1p cbrt"
# Two implementations that are each good to an ulp disagree on many of so many values.
SAMPLES = 4096


@functools.cache
def own_functions() -> tuple[str, ...]:
    """Return the C names of those that give other bits for some of a sample."""
    import numpy

    fractions = numpy.linspace(0.001, 0.999, SAMPLES)
    samples = {name: [fractions] for name in ONE_ARGUMENT.split()}
    samples |= {
        "acosh": [1 / fractions],
        "atan2": [fractions, fractions[::-1].copy()],
        "pow": [fractions, fractions * 7],
    }

    def differs(name: str) -> bool:
        expected = list(map(getattr(math, name), *(column.tolist() for column in samples[name])))
        # NumPy 1 lacks the C names, and is not compiled for anyway.
        return not hasattr(numpy, name) or getattr(numpy, name)(*samples[name]).tolist() != expected

    return tuple(filter(differs, samples))
