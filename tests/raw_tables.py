"""Small made-up tables with the kinds of column that real files have."""

import numpy as np
import pandas as pd


def texts(rows):
    """Sentences, a few of them missing, and labels that one word of each gives away."""
    rng = np.random.default_rng(0)
    labels = np.where(rng.random(rows) < 0.35, "praise", "blame")
    filler = [f"word{number}" for number in range(150)]
    sentences = [
        " ".join([*rng.choice(filler, 6), "lovely" if label == "praise" else "awful"])
        for label in labels
    ]
    sentences[5] = sentences[6] = None
    return sentences, labels


def messy_frame(rows):
    """A frame with every kind of column, and labels."""
    rng = np.random.default_rng(1)
    notes, labels = texts(rows)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), unit="D")
    frame = pd.DataFrame(
        {
            "id": np.arange(rows),
            "size [m²]": rng.normal(size=rows) + (labels == "praise"),
            'the "count"': rng.integers(0, 5, rows),
            "ratio": np.where(rng.random(rows) < 0.1, np.inf, rng.random(rows)),
            "age": np.where(rng.random(rows) < 0.2, np.nan, rng.integers(18, 80, rows)),
            "price": [f" {value:.2f}" for value in rng.random(rows) * 100],
            "member": rng.random(rows) < 0.5,
            "colour": rng.choice(["red", "green", "blue", None], rows),
            "joined": days,
            "left": days.strftime("%d/%m/%Y"),
            "notes": notes,
            "constant": 1,
            "empty": np.nan,
            "key": [f"k-{row:x}" for row in range(rows)],
        }
    )
    return frame, labels
