"""Exact-match accuracy of predicted labels against gold ones. A missing prediction counts as wrong."""

import numpy as np

from cykern import strings

gold = np.array(["oak", "elm", "fig", "yew", "oak", "elm"])
predicted = ["oak", "elm", "fig ", None, "oak", "oak"]  # a pandas, polars or pyarrow column would do too

correct = strings.equal(predicted, gold)
print(f"Accuracy: {correct.mean():.0%}")

labels = np.unique(gold)
for label, is_gold in zip(labels, strings.equal(labels[:, None], gold), strict=True):
    print(f"  {label}: {correct[is_gold].sum()} of {is_gold.sum()}")
