"""hit_rate.py REPORT.json ALLOCATION OUT.png: draws an L1 hit rate."""
import json, pathlib, sys  # noqa: E401
import matplotlib.pyplot as plt, numpy as np  # noqa: E401

report = json.loads(pathlib.Path(sys.argv[1]).read_bytes())
maps = {a["name"]: a["pixels"] for a in report["allocations"]}[sys.argv[2]]
rate = np.array(maps["l1_hits"]) / np.ma.masked_equal(maps["sectors"], 0)
picture = plt.imshow(rate.reshape(report["height"], -1), vmin=0, vmax=1)
plt.colorbar(picture, label="L1 hit rate")
plt.savefig(sys.argv[3])
