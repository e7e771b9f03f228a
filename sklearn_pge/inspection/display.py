"""What the Display classes share. matplotlib is imported only when something is drawn."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from importlib import import_module
from os.path import commonprefix
from typing import Any, Self

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
SKY, PINK, YELLOW, GREY = "#56b4e9", "#cc79a7", "#f0e442", "#999999"
COLOURS = [BLUE, ORANGE, GREEN, PINK, SKY, RED, YELLOW]
# Keywords for any text that a user may have written, where "$" is a currency.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def load_matplotlib(module: str) -> Any:
    """Import a module of matplotlib, or say how to get it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            "Plots and reports need matplotlib: pip install '.[plots]' in the clone"
        ) from error


def label(text: Any, width: int = 40) -> str:
    """Text on one line of at most `width` characters, cut in the middle."""
    line = "".join(char if char.isprintable() else " " for char in str(text))
    half = (width - 1) // 2
    return line if len(line) <= width else f"{line[:half]}…{line[-half:]}"


def option_labels(options: Iterable[Any], width: int) -> list[str]:
    """Labels of at most `width` characters that still tell long, similar options apart."""
    texts, labels = list(map(str, options)), []
    for text in texts:
        if len(text) > width:
            alike = [other for other in texts if other[: width - 1] == text[: width - 1]]
            if len(alike) > 1:
                shared = len(commonprefix(alike))  # noqa: RUF071
                text = f"{text[: width // 3]}…{text[shared - 3 :]}"
        labels.append(label(text if len(text) <= width else f"{text[: width - 1]}…", width))
    return labels


class Display(ABC):
    """A plot that holds its data, so that it can be drawn again elsewhere."""

    figsize: tuple[float, float] = (6.4, 4.0)

    def plot(self, ax: Any = None) -> Self:
        """Draw the plot, and store its Axes and Figure as `ax_` and `figure_`.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            None makes a new figure.

        Returns
        -------
        self
        """
        if ax is None:
            pyplot = load_matplotlib("matplotlib.pyplot")
            _, ax = pyplot.subplots(figsize=self.figsize, layout="constrained")
        self.ax_, self.figure_ = ax, ax.figure
        ax.spines[["top", "right"]].set_visible(False)
        self._draw(ax)
        return self

    @abstractmethod
    def _draw(self, ax: Any) -> None: ...


def legend(ax: Any, *entries: Any, **layout: Any) -> None:
    """Add a legend outside the data: above it, unless `layout` says otherwise."""
    layout = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.2} | layout
    for text in ax.legend(*entries, frameon=False, fontsize="small", **layout).get_texts():
        text.set(**AS_TEXT)
