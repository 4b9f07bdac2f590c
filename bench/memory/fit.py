"""Fits the formulas of data/workspaces.csv to measured sizes, and checks them on the shapes that it did not fit.

usage: fit.py MEASURED    prints the table with new formulas and doubts; needs NumPy and SciPy
"""

import csv
import math
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

TABLE = Path(__file__).parents[2] / "data/workspaces.csv"
LEAST_DOUBT = 16 << 20
TERMS = {
    "cusolverDn": ["bemn", "bekk", "bemnr", "bekkr", "bemnx", "bem", "ben", "be"],
    "cusparse": ["z", "ez", "m", "n", "en", "enw", ""],
}


def letters_of(shape: dict[str, str], inputs: str) -> dict[str, float]:
    """As src/guest/fronts/libraries/sizes.cpp reads them from a call."""
    element = {"0": 4, "1": 8, "4": 8, "5": 16}[shape["dtype"]]
    if "rows" in shape:
        names = {"m": "rows", "n": "columns", "z": "entries", "w": "width"}
        sizes = {letter: float(shape[name]) for letter, name in names.items()}
        return sizes | {"e": element if "e=" in inputs else 0, "w": sizes["w"] if "D=" in inputs else 0}
    m, n = int(shape["m" if "m=" in inputs else "n"]), int(shape["n"])
    return {"m": m, "n": n, "k": min(m, n), "r": m != n, "x": m < n, "b": int(shape["batch"]), "e": element}


def fit(row: dict[str, str], measured: list[tuple[str, dict[str, str], int]]) -> None:
    cases = [
        (letters_of(shape, row["inputs"]), size)
        for function, shape, size in measured
        if any(fnmatchcase(function, pattern + "_bufferSize*") for pattern in row["functions"].split())
    ]
    terms = next(terms for prefix, terms in TERMS.items() if row["functions"].startswith(prefix))
    terms = terms if "b=" in row["inputs"] else [term.replace("b", "") for term in terms]
    products = np.array([[math.prod(letters[each] for each in term) for term in terms] for letters, _ in cases], float)
    sizes = np.array([size for _, size in cases], float)
    is_fitted = np.arange(len(sizes)) % 4 != 0
    scales, weights = products.max(0) + 1, is_fitted / (sizes + LEAST_DOUBT)
    # Towards the least absolute errors, so that a rare algorithm of cuSOLVER's widens the doubt and no more.
    for _ in range(20):
        factors = nnls(products / scales * weights[:, None], sizes * weights)[0] / scales
        weights = is_fitted / np.sqrt((abs(products @ factors - sizes) + 1e4) * (sizes + LEAST_DOUBT))
        weights = weights if "z" not in terms else is_fitted * 1.0
    factors = np.array([round(float(f"{factor:.3g}"), 3) for factor in factors])
    factors[(products * factors).max(0) < 1 << 18] = 0
    estimates = products @ factors + 1
    more = math.ceil(110 * max(((sizes - estimates - LEAST_DOUBT) / estimates)[is_fitted].max(), 0.005))
    less = math.ceil(100 * max(((estimates - sizes) / (estimates + LEAST_DOUBT))[is_fitted].max(), 0))
    formula = " ".join(
        f"{factor:.10g}*{term}".rstrip("*") for factor, term in zip(factors, terms, strict=True) if factor
    )
    row.update(bytes=formula, more_percent=str(more), less_percent=str(less))
    missed = (sizes > estimates * (1 + more / 100) + LEAST_DOUBT)[~is_fitted]
    print(row["functions"], f"{missed.sum()} of {len(missed)} other shapes exceed the doubt", file=sys.stderr)


def main() -> None:
    measured = []
    for query, words, answer in csv.reader(Path(sys.argv[1]).read_text().splitlines()):
        if query in ("solver", "sparse"):
            shape = dict(word.split("=") for word in words.split())
            function = "cusolverDn{}_bufferSize" if query == "solver" else "cusparse{}"
            # A larger answer has overflowed, and the COO format needs no more than CSR.
            if int(answer) < 1 << 37 and shape.get("coo") != "1":
                measured.append((function.format(shape["routine"]), shape, int(answer)))
    rows = list(csv.DictReader(TABLE.read_text().splitlines()))
    table = csv.DictWriter(sys.stdout, list(rows[0]), lineterminator="\n")
    table.writeheader()
    for row in rows:
        fit(row, measured)
        table.writerow(row)


if __name__ == "__main__":
    main()
