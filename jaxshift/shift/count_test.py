"""The χ² test on counts, which serves both words and entity types."""

import numpy as np

from jaxshift.shift.deals import Deals
from jaxshift.shift.tally import Tally, dense_tiles
from jaxshift.stats import contingency
from jaxshift.stats.resampling import pvalue


def chi2_and_pvalue(source: Tally, target: Tally, deals: Deals, *, min_count: int) -> tuple[float, float]:
    """Returns the χ² of two aligned tallies and its p-value.

    The table has the names whose pooled count reaches `min_count`, or all names if those make no table.
    """
    kept = source.totals + target.totals >= min_count
    if kept.sum() < 2 or not (source.totals[kept].any() and target.totals[kept].any()):
        kept[:] = True
    num_columns = deals.splits.shape[1]
    counts = (source.by_unit(deals.source, num_columns) + target.by_unit(deals.target, num_columns)).tocsc()
    counts = counts[:, np.flatnonzero(kept)]
    sizes = counts.sum(axis=1)
    shares = deals.splits @ sizes / sizes.sum()
    statistics = np.zeros(len(shares))
    for _, tile in dense_tiles(counts):
        statistics += np.asarray(contingency.chi2_of_splits(deals.splits, tile, tile.sum(axis=0), shares))
    return float(statistics[0]), float(pvalue(statistics, contingency.RESOLUTION))
