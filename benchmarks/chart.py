"""The headline chart."""

from matplotlib import pyplot


def draw(results, path):
    """Draw each value that the stock backend can take, with how many times less CPU time we need for it."""
    shown = [(label, costs) for label, (costs, _) in results if ("stock", "push") in costs]
    pyplot.rcParams.update({"svg.fonttype": "none", "font.size": 9})
    figure, axes = pyplot.subplots(figsize=(7.5, 0.8 + 0.36 * len(shown)), layout="constrained")
    for offset, step, colour in ((-0.2, "push", "#1f6fb2"), (0.2, "pull", "#e08a2c")):
        gains = [costs["stock", step].cpu / costs["ours", step].cpu for _, costs in shown]
        bars = axes.barh([row + offset for row in range(len(shown))], gains, 0.38, label=step, color=colour)
        axes.bar_label(bars, fmt="%.1fx", padding=2, fontsize=8)
    axes.axvline(1, color="#444444", linewidth=0.8)
    axes.set_yticks(range(len(shown)), [label for label, _ in shown])
    axes.set(xlabel="Stock backend's CPU time divided by ours (the line is 1x)", ylim=(len(shown) - 0.4, -0.6))
    axes.margins(x=0.08)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=110, metadata={"Software": None})
