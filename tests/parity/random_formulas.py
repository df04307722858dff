"""Write parity cases for random formulas: model matrices, new data, printing and updates.

The recorded sample is the default:

    python tests/parity/random_formulas.py > tests/parity/cases/random-formulas.txt
    python tests/parity/parity.py record random-formulas

For a larger trial, write `--count 500 --seed 2 --whole` to FOLDER/cases/, then record and check it with
`--root FOLDER`. Without `--whole`, each column is compared through one irregularly weighted sum.
"""

import argparse
import random
from pathlib import Path

NUMBERS = ["x", "z", "k", "m", "`my var`", "class", "año", "Sepal.Length"]
FACTORS = ["a", "b", "o", "l", "s"]
TRANSFORMS = [
    "log(z)",
    "I(x^2)",
    "I(x*z - 1/k)",
    "sqrt(k + 0.5)",
    "scale(m)",
    "poly(x, 2)",
    "poly(z, 3, raw = TRUE)",
    "bs(z, df = 4)",
    "ns(x, 2)",
    "factor(k)",
    "ordered(k)",
    "relevel(b, 'v')",
    "cut(x, c(-Inf, 0, 1, Inf))",
    "I(x > 0 & k != 2)",
    "ifelse(m > 0, 'up', 'down')",
    "C(factor(k, 1:4), contr.sum)",
    "C(o, helmert)",
    "interaction(b, l)",
]
R_HELPERS = [
    "library(splines)",
    "sums <- function(X) colSums(X * sin(seq_len(nrow(X))))",
    "whole <- function(X) `rownames<-`(X, NULL)",
    "anew <- function(fit, rows) { shape <- delete.response(terms(fit));"
    " model.matrix(shape, model.frame(shape, mixed[rows, ], xlev = fit$xlevels), fit$contrasts) }",
]
PYTHON_HELPERS = [
    "sums = lambda X: X.mul(np.sin(np.arange(1, len(X) + 1)), axis=0).sum()",
    "whole = lambda X: X",
    "anew = lambda fit, rows: model_matrix(fit, mixed.iloc[np.array(rows) - 1])",
]


def terms(rng, pool, depth):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(pool)
    left, right = terms(rng, pool, depth - 1), terms(rng, pool, depth - 1)
    if rng.random() < 0.12:
        return f"({left} + {rng.choice(NUMBERS)} + {rng.choice(FACTORS)})^{rng.choice([2, 2, 3])}"
    operator = rng.choice([" + ", " + ", " + ", " * ", ":", ":", "/", " %in% "])
    left, right = (f"({side})" if rng.random() < 0.5 else side for side in (left, right))
    return left + operator + right


def right_side(rng):
    pool = rng.sample(NUMBERS, 2) + rng.sample(FACTORS, 2) + rng.sample(TRANSFORMS, 2)
    text = terms(rng, pool, rng.choice([1, 2, 2, 3]))
    if rng.random() < 0.3:
        text += f" - {terms(rng, pool, 1)} + yield"
    return rng.choice(["{}"] * 5 + ["0 + {}", "{} - 1", "-1 + {}", "{} + 0 + 1"]).format(text)


def steps(rng, compare):
    formula = f"y ~ {right_side(rng)}"
    change = rng.choice([". ~ . + {}", "~ . - {}", "log(.) ~ (.):{}", ". ~ {} + ."]).format(
        terms(rng, NUMBERS[:3] + FACTORS[:2], 1)
    )
    rows = rng.sample(range(22, 301), 4)
    return [
        ("do", f"fit <- lm({formula}, mixed)", f'fit = lm("{formula}", mixed)'),
        ("value", f"{compare}(model.matrix(fit))", f"{compare}(model_matrix(fit))"),
        ("value", f"{compare}(anew(fit, c{tuple(rows)}))", f"{compare}(anew(fit, {rows}))"),
        ("value", f"deparse(quote({formula}), 30)", f'as_formula("{formula}").lines(30)'),
        (
            "value",
            f"deparse(update({formula}, {change}))",
            f'as_formula("{formula}").update("{change}").lines()',
        ),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--whole", action="store_true", help="compare every cell of each matrix")
    args = parser.parse_args()
    rng = random.Random(args.seed)
    known = (Path(__file__).parent / "cases" / "formula.txt").read_text(encoding="utf-8").splitlines()
    make_frame = next(line for line in known if "mixed <- data.frame" in line)
    print("# Written by random_formulas.py.")
    for number in range(args.count):
        if number % 20 == 0:
            print(f"\n== from-{number + 1}\n{make_frame}\nuse    mixed")
            print(*(f"r      {line}" for line in R_HELPERS), sep="\n")
            print(*(f"py     {line}" for line in PYTHON_HELPERS), sep="\n")
        for kind, r, python in steps(rng, "whole" if args.whole else "sums"):
            print(f"{kind:6} {r}\n       {python}")


if __name__ == "__main__":
    main()
