"""Draws what `learning.py` printed: `learning_plot.py FIGURES.json PICTURE.png`."""

import json
import sys
from pathlib import Path

from matplotlib import pyplot
from matplotlib.ticker import PercentFormatter

rows = json.loads(Path(sys.argv[1]).read_text().splitlines()[-1])
figure, (curves, leads) = pyplot.subplots(1, 2, figsize=(10, 3.6), layout="constrained")

stages = [name for name in rows if name.startswith(("warm_start", "iteration"))]
for number, name in enumerate(stages):
    shares = [share for share, _ in rows[name]["pass_at"]]
    colour = pyplot.colormaps["Blues"](0.4 + 0.6 * (number + 1) / len(stages))
    curves.plot(range(1, len(shares) + 1), shares, "o-", color=colour, label=name.replace("_", " "))
for name, style in (("list of tactics", "--"), ("retrieved proofs, copied", ":")):
    curves.axhline(rows[name]["share"][0], color="grey", linestyle=style, label=name)
curves.set(title="Held-out pass@k", xlabel="k rollouts", xticks=range(1, len(shares) + 1))
curves.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
curves.legend(frameon=False, fontsize="small")

others = [name for name in reversed(rows) if name not in ("initial", stages[-1])]
means, widths = zip(*(rows[name]["lead"] for name in others), strict=True)
leads.errorbar(means, [name.replace("_", " ") for name in others], xerr=widths, fmt="o")
leads.axvline(0, color="grey", linewidth=1)
leads.set_title("The last checkpoint's lead (95%)")
leads.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
figure.savefig(sys.argv[2], dpi=100, metadata={"Software": None})
