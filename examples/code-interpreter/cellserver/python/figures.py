"""A matplotlib backend whose figures become results."""

import contextlib
import io
import weakref
from typing import Any

from IPython.display import display
from matplotlib._pylab_helpers import Gcf
from matplotlib.backends.backend_agg import FigureCanvasAgg

from . import charts

BACKEND = "module://" + __name__
CHART = "application/x-chart+json"

FigureCanvas = FigureCanvasAgg
displayed: weakref.WeakSet[Any] = weakref.WeakSet()


def bundle(figure: Any) -> dict[str, object]:
    image = io.BytesIO()
    figure.savefig(image, format="png", bbox_inches="tight")
    formats: dict[str, object] = {"image/png": image.getvalue()}
    # The picture is right whatever was drawn, and must not be lost for the sake of its data.
    with contextlib.suppress(Exception):
        if chart := charts.describe(figure):
            formats[CHART] = chart
    displayed.add(figure)
    figure.stale = False
    return formats


def show(*arguments: Any, **options: Any) -> None:
    """Displays and closes the open figures, except those that were just displayed as they are."""
    for manager in Gcf.get_all_fig_managers():
        figure = manager.canvas.figure
        Gcf.destroy(manager)
        has_content = figure.axes or figure.artists or figure.images or figure.texts
        if has_content and (figure.stale or figure not in displayed):
            display(figure)
