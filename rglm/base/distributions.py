"""R's densities (d), distribution functions (p) and quantiles (q).

A number gives a float, a Series or DataFrame keeps its class and labels, and a list gives an array.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ParamSpec, Protocol, TypeAlias, TypeVar, cast, overload

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rglm.base import tails
from rglm.base.vectors import as_numbers, in_order, line_up
from rglm.printing.numbers import NAN
from rglm.support.arrays import Floats
from rglm.support.conditions import RglmError, warn

Values: TypeAlias = float | Floats | pd.Series | pd.DataFrame
Labelled = TypeVar("Labelled", bound="pd.Series[Any] | pd.DataFrame")
Own = ParamSpec("Own")


class _Vectorised(Protocol[Own]):
    """How the type of a result follows from those of the arguments. The last line is the function's own."""

    @overload
    def __call__(self, *numbers: float, **named: float) -> float: ...
    @overload
    def __call__(self, x: Labelled, /, *others: Any, **named: Any) -> Labelled: ...
    @overload
    def __call__(self, x: Sequence[Any] | NDArray[Any], /, *others: float, **named: float) -> Floats: ...
    @overload
    def __call__(self, *arguments: Own.args, **named: Own.kwargs) -> Any: ...


def _vectorised(function: Callable[Own, Values]) -> _Vectorised[Own]:
    """For type checkers only: it spares each function four overloads."""
    return cast(_Vectorised[Own], function)


def _like(result: Floats, arguments: list[Any]) -> Any:
    """The result with the class and labels of the first argument that has them for its shape."""
    for argument in arguments:
        if isinstance(argument, pd.Series) and argument.shape == result.shape:
            return argument._constructor(result, index=argument.index, name=argument.name)
        if isinstance(argument, pd.DataFrame) and argument.shape == result.shape:
            return argument._constructor(result, index=argument.index, columns=argument.columns)  # type: ignore[operator]
    return result if result.ndim else float(result)


def _evaluate(function: Callable[[Floats, list[Floats]], Floats], arguments: dict[str, Any]) -> Values:
    """`function` of the value and the parameters: missing where one is, and NaN where they are invalid."""
    series = [
        (name, value) for name, value in arguments.items() if isinstance(value, pd.Series) and len(value) > 1
    ]
    arguments = arguments | {name: column for (name, _), column in zip(series, line_up(series), strict=True)}
    frames = [(name, value) for name, value in arguments.items() if isinstance(value, pd.DataFrame)]
    for name, frame in frames[1:]:
        if frame.shape == (first_frame := frames[0][1]).shape:
            arguments[name] = in_order(frame, first_frame.index, name)
    arrays = [as_numbers(value, name) for name, value in arguments.items()]
    try:
        arrays = list(np.broadcast_arrays(*arrays))
    except ValueError:
        sizes = ", ".join(f"{name} has {array.size}" for name, array in zip(arguments, arrays, strict=True))
        raise RglmError(f"Each argument must be one number or as long as the others, but {sizes}.") from None
    with np.errstate(all="ignore"):
        known = ~np.isnan(arrays).any(axis=0)
        result = np.full(known.shape, np.nan)
        result[known] = function(arrays[0][known], [array[known] for array in arrays[1:]])
    undefined = known & np.isnan(result)
    if undefined.any():
        result[undefined] = NAN
        first = (f"{name} = {array[undefined][0]:g}" for name, array in zip(arguments, arrays, strict=True))
        warn(f"NaNs produced: the result is not defined for {', '.join(first)}.")
    values: Values = _like(result, list(arguments.values()))
    return values


def _density(name: str, log: bool, **arguments: Any) -> Values:
    def density(x: Floats, parameters: list[Floats]) -> Floats:
        if name in tails.COUNTS and len(fractions := x[~tails.is_whole(x)]):
            warn(f"The non-integer x = {fractions[0]:g} is not a count, so its probability is 0.")
        value = tails.log_density(name, x, parameters)
        return value if log else np.exp(value)

    return _evaluate(density, arguments)


def _probability(name: str, lower_tail: bool, log_p: bool, **arguments: Any) -> Values:
    return _evaluate(partial(tails.tail, name, lower=lower_tail, log=log_p), arguments)


def _quantile(name: str, lower_tail: bool, log_p: bool, **arguments: Any) -> Values:
    return _evaluate(partial(tails.quantile, name, lower=lower_tail, log=log_p), arguments)


@_vectorised
def dnorm(x: Any, mean: Any = 0, sd: Any = 1, log: bool = False) -> Values:
    """The normal density, as R's `dnorm`.

    >>> from rglm import *
    >>> round(dnorm(0), 5)
    0.39894
    """
    return _density("norm", log, x=x, mean=mean, sd=sd)


@_vectorised
def pnorm(q: Any, mean: Any = 0, sd: Any = 1, lower_tail: bool = True, log_p: bool = False) -> Values:
    """The normal probability of `q` or less, or else of more, as R's `pnorm`.

    >>> from rglm import *
    >>> round(pnorm(1.96, lower_tail=False), 5)
    0.025
    """
    return _probability("norm", lower_tail, log_p, q=q, mean=mean, sd=sd)


@_vectorised
def qnorm(p: Any, mean: Any = 0, sd: Any = 1, lower_tail: bool = True, log_p: bool = False) -> Values:
    """The normal quantile for the probability `p`, as R's `qnorm`.

    >>> from rglm import *
    >>> round(qnorm(0.975), 5)
    1.95996
    """
    return _quantile("norm", lower_tail, log_p, p=p, mean=mean, sd=sd)


@_vectorised
def dlogis(x: Any, location: Any = 0, scale: Any = 1, log: bool = False) -> Values:
    """The logistic density, as R's `dlogis`.

    >>> from rglm import *
    >>> round(dlogis(0), 5)
    0.25
    """
    return _density("logistic", log, x=x, location=location, scale=scale)


@_vectorised
def plogis(q: Any, location: Any = 0, scale: Any = 1, lower_tail: bool = True, log_p: bool = False) -> Values:
    """Log odds to probability: the logistic distribution function, as R's `plogis`.

    >>> from rglm import *
    >>> round(plogis(2), 5)
    0.8808
    """
    return _probability("logistic", lower_tail, log_p, q=q, location=location, scale=scale)


@_vectorised
def qlogis(p: Any, location: Any = 0, scale: Any = 1, lower_tail: bool = True, log_p: bool = False) -> Values:
    """Probability to log odds: the logistic quantile function, as R's `qlogis`.

    >>> from rglm import *
    >>> round(qlogis(0.2), 5)
    -1.38629
    """
    return _quantile("logistic", lower_tail, log_p, p=p, location=location, scale=scale)


@_vectorised
def dchisq(x: Any, df: Any, *, log: bool = False) -> Values:
    """The chi-squared density, as R's `dchisq`.

    >>> from rglm import *
    >>> round(dchisq(2, df=3), 5)
    0.20755
    """
    return _density("chi2", log, x=x, df=df)


@_vectorised
def pchisq(q: Any, df: Any, *, lower_tail: bool = True, log_p: bool = False) -> Values:
    """The chi-squared probability of `q` or less, or else of more, as R's `pchisq`.

    >>> from rglm import *
    >>> round(pchisq(3.84, df=1, lower_tail=False), 5)
    0.05004
    """
    return _probability("chi2", lower_tail, log_p, q=q, df=df)


@_vectorised
def qchisq(p: Any, df: Any, *, lower_tail: bool = True, log_p: bool = False) -> Values:
    """The chi-squared quantile for the probability `p`, as R's `qchisq`.

    >>> from rglm import *
    >>> round(qchisq(0.95, df=1), 5)
    3.84146
    """
    return _quantile("chi2", lower_tail, log_p, p=p, df=df)


@_vectorised
def dt(x: Any, df: Any, *, log: bool = False) -> Values:
    """The t density, as R's `dt`.

    >>> from rglm import *
    >>> round(dt(0, df=10), 5)
    0.38911
    """
    return _density("t", log, x=x, df=df)


@_vectorised
def pt(q: Any, df: Any, *, lower_tail: bool = True, log_p: bool = False) -> Values:
    """The t probability of `q` or less, or else of more, as R's `pt`.

    >>> from rglm import *
    >>> round(pt(-2, df=10), 5)
    0.03669
    """
    return _probability("t", lower_tail, log_p, q=q, df=df)


@_vectorised
def qt(p: Any, df: Any, *, lower_tail: bool = True, log_p: bool = False) -> Values:
    """The t quantile for the probability `p`, as R's `qt`.

    >>> from rglm import *
    >>> round(qt(0.975, df=10), 5)
    2.22814
    """
    return _quantile("t", lower_tail, log_p, p=p, df=df)


@_vectorised
def df(x: Any, df1: Any, df2: Any, *, log: bool = False) -> Values:
    """The F density, as R's `df`.

    >>> from rglm import *
    >>> round(df(1, 3, 10), 5)
    0.40412
    """
    return _density("f", log, x=x, df1=df1, df2=df2)


@_vectorised
def pf(q: Any, df1: Any, df2: Any, *, lower_tail: bool = True, log_p: bool = False) -> Values:
    """The F probability of `q` or less, or else of more, as R's `pf`.

    >>> from rglm import *
    >>> round(pf(4, 3, 10, lower_tail=False), 5)
    0.04135
    """
    return _probability("f", lower_tail, log_p, q=q, df1=df1, df2=df2)


@_vectorised
def qf(p: Any, df1: Any, df2: Any, *, lower_tail: bool = True, log_p: bool = False) -> Values:
    """The F quantile for the probability `p`, as R's `qf`.

    >>> from rglm import *
    >>> round(qf(0.95, 3, 10), 5)
    3.70826
    """
    return _quantile("f", lower_tail, log_p, p=p, df1=df1, df2=df2)


@_vectorised
def dbinom(x: Any, size: Any, prob: Any, log: bool = False) -> Values:
    """The binomial probability of the count `x`, as R's `dbinom`.

    >>> from rglm import *
    >>> round(dbinom(3, size=10, prob=0.5), 5)
    0.11719
    """
    return _density("binom", log, x=x, size=size, prob=prob)


@_vectorised
def pbinom(q: Any, size: Any, prob: Any, lower_tail: bool = True, log_p: bool = False) -> Values:
    """The binomial probability of `q` or less, or else of more, as R's `pbinom`.

    >>> from rglm import *
    >>> round(pbinom(3, size=10, prob=0.5), 5)
    0.17188
    """
    return _probability("binom", lower_tail, log_p, q=q, size=size, prob=prob)


@_vectorised
def qbinom(p: Any, size: Any, prob: Any, lower_tail: bool = True, log_p: bool = False) -> Values:
    """The binomial quantile for the probability `p`, as R's `qbinom`.

    >>> from rglm import *
    >>> round(qbinom(0.9, size=10, prob=0.5), 5)
    7.0
    """
    return _quantile("binom", lower_tail, log_p, p=p, size=size, prob=prob)


@_vectorised
def dnbinom(x: Any, size: Any, prob: Any = None, mu: Any = None, log: bool = False) -> Values:
    """The negative binomial probability of the count `x`, as R's `dnbinom`. `size` is a model's theta.

    >>> from rglm import *
    >>> round(dnbinom(0, size=2, mu=3), 5)
    0.16
    """
    if (prob is None) == (mu is None):
        raise RglmError("dnbinom() takes one of prob= and mu=.")
    if mu is None:
        return _density("nbinom", log, x=x, size=size, prob=prob)
    return _density("nbinom_mu", log, x=x, size=size, mu=mu)


@_vectorised
def dpois(x: Any, lambda_: Any, log: bool = False) -> Values:
    """The Poisson probability of the count `x`, as R's `dpois`.

    >>> from rglm import *
    >>> round(dpois(2, 3.5), 5)
    0.18496
    """
    return _density("poisson", log, x=x, lambda_=lambda_)


@_vectorised
def ppois(q: Any, lambda_: Any, lower_tail: bool = True, log_p: bool = False) -> Values:
    """The Poisson probability of `q` or less, or else of more, as R's `ppois`.

    >>> from rglm import *
    >>> round(ppois(2, 3.5), 5)
    0.32085
    """
    return _probability("poisson", lower_tail, log_p, q=q, lambda_=lambda_)


@_vectorised
def qpois(p: Any, lambda_: Any, lower_tail: bool = True, log_p: bool = False) -> Values:
    """The Poisson quantile for the probability `p`, as R's `qpois`.

    >>> from rglm import *
    >>> round(qpois(0.9, 3.5), 5)
    6.0
    """
    return _quantile("poisson", lower_tail, log_p, p=p, lambda_=lambda_)
