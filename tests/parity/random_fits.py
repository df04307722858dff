"""Write cases of random fits, whose coefficients run from 1e-8 to 1e8, to compare what they print with R.

    python random_fits.py 20 > cases/random-fits.txt
    python parity.py record random-fits && python parity.py check random-fits

Both sides draw the same data from R's generator, so that no frame has to be stored.
"""

import random
import sys

# A family, and a response made from the linear predictor `eta` and uniform noise `u`.
FAMILIES = [
    *[("binomial", "1 * (u < 1 / (1 + exp(-eta)))")] * 4,
    ('binomial("probit")', "1 * (u < 1 / (1 + exp(-eta)))"),
    ("quasibinomial", "1 * (u < 1 / (1 + exp(-eta)))"),
    ("poisson", "floor(8 * u * exp(eta / 2))"),
    ("gaussian", "eta + 3 * u"),
    ('Gamma("log")', "(0.2 + u) * exp(eta / 2)"),
    ("lm", "eta + 3 * u"),
]


def paired(step: str, r: str, python: str) -> str:
    return f"{step:7}{r}\n       {python}"


def case(seed: int) -> list[str]:
    draw = random.Random(seed)
    rows = draw.choice([80, 150, 400, 2000])
    names = [f"x{j}" + "_long" * draw.choice([0, 0, 3]) for j in range(draw.randint(1, 5))]
    centre, spread = draw.randint(-8, 8), draw.choice([0, 2, 16])
    powers = [max(-8, min(8, centre + draw.randint(-spread, spread))) for _ in names]
    family, response = draw.choice(FAMILIES)
    eta = " + ".join(f"{draw.choice([0, 0.1, 0.4, -0.8])} * {name}" for name in names)
    columns = ", ".join(f"{name} = {name} * 1e{power}" for name, power in zip(names, powers, strict=True))
    formula = (
        "y ~ " + draw.choice([" + ", " + ", " * "]).join(names[:2]) + "".join(f" + {n}" for n in names[2:])
    )
    if family == "lm":
        fit = paired("do", f"fit <- lm({formula}, d)", f'fit = lm("{formula}", d)')
    else:
        fit = paired("do", f"fit <- glm({formula}, {family}, d)", f'fit = glm("{formula}", d, {family})')
    settings = draw.choice(["digits = 7"] * 5 + ["digits = 5", "digits = 8", "scipen = 4", "width = 50"])
    return [
        f"\n== fit-{seed}",
        "py     from numpy import exp, floor",
        paired("do", f"set.seed({seed})", f"set_seed({seed})"),
        "do     " + "; ".join([*(f"{name} = rnorm({rows})" for name in names), f"u = runif({rows})"]),
        f"do     eta = {eta}; y = {response}; options({settings})",
        paired("do", f"d <- data.frame(y = y, {columns})", f"d = pd.DataFrame(dict(y = y, {columns}))"),
        fit,
        "text   fit",
        "text   summary(fit)",
        "text   anova(fit)",
    ]


if __name__ == "__main__":
    print("# Written by random_fits.py.")
    for seed in range(1, int(sys.argv[1]) + 1):
        print(*case(seed), sep="\n")
