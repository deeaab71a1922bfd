"""Numbers in words, with no more digits than their sample supports."""

from collections.abc import Iterable

from reproduce.analysis.statistics import Interval

# From here on a rate's standard error is under one point, so tenths begin to mean something.
PROBLEMS_FOR_TENTHS = 2500


def _hundredths(value: float, n: int, sign: str = "") -> str:
    text = f"{100 * value:{sign}.{int(n >= PROBLEMS_FOR_TENTHS)}f}"
    return text.lstrip("+-") if float(text) == 0 else text.replace("-", "−")


def percent(value: float, n: int) -> str:
    """A rate out of `n`. Only none is 0%, and only all is 100%."""
    text = _hundredths(value, n)
    step = 0.1 if n >= PROBLEMS_FOR_TENTHS else 1
    if value > 0 and float(text) == 0:
        return f"<{step}%"
    if value < 1 and text.startswith("100"):
        return f">{100 - step}%"
    return f"{text}%"


def points(value: float, n: int) -> str:
    return _hundredths(value, n, "+")


def span(interval: Interval, n: int) -> str:
    return "–".join(_hundredths(limit, n) for limit in interval)


def signed_span(interval: Interval, n: int) -> str:
    return " to ".join(points(limit, n) for limit in interval)


def with_ci(size: str, interval: Interval | None, n: int, more: str = "") -> str:
    """A difference, and its interval if it has one."""
    return f"{size} (95% CI {signed_span(interval, n)}{more})" if interval else size


def p_value(p: float | None) -> str:
    if p is None:
        return "none"
    return "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def rounded(value: float) -> str:
    """A cost, to two significant digits."""
    short = float(f"{value:.2g}")
    return f"{short:,.0f}" if abs(short) >= 10 else f"{short:g}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Iterable[object]) -> str:
    *first, last = [str(name) for name in names] or ["none"]
    return f"{', '.join(first)} and {last}" if first else last
