"""Qlib computes its Alpha158 features, and pandas their daily rank IC. Prints each one's formula and mean as JSON.

python alpha158_with_qlib.py QLIB_FOLDER
"""

import json
import logging
import os
import sys
import time
from pathlib import Path

import qlib
from qlib.contrib.data.loader import Alpha158DL
from qlib.data import D

LABEL = "Ref($close, -6) / Ref($close, -1) - 1"


def main(folder: Path) -> None:
    qlib.init(provider_uri=str(folder), kernels=os.cpu_count(), logging_level=logging.ERROR)
    formulas, names = Alpha158DL.get_feature_config()
    start = time.perf_counter()
    features = D.features(sorted(path.name for path in (folder / "features").iterdir()), [*formulas, LABEL])
    seconds = time.perf_counter() - start
    label, scores = features[LABEL].unstack(0), {}
    for name, formula in zip(names, formulas, strict=True):
        # Ranking whole tables is several times faster than Qlib's calc_ic, which goes date by date.
        factor = features[formula].unstack(0)
        both = factor.notna() & label.notna()
        x, y = (table.where(both).rank(axis=1) for table in (factor, label))
        x, y = (ranks.sub(ranks.mean(axis=1), axis=0) for ranks in (x, y))
        daily = (x * y).sum(axis=1) / ((x * x).sum(axis=1) * (y * y).sum(axis=1)) ** 0.5
        scores[name] = {"formula": formula, "rank_ic": float(daily.mean())}
    print(json.dumps({"feature_seconds": seconds, "factors": scores}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
