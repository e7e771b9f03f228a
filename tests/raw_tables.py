"""Small made-up tables with the kinds of column that real files have."""

import numpy as np
import pandas as pd
from scipy import sparse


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


def monthly_sales():
    """A frame with a column of months such as 12/2020, and numbers that grow with them."""
    steps = np.arange(60) % 20
    months = [f"{1 + step % 12:02}/{2020 + step // 12}" for step in steps]
    return pd.DataFrame({"month": months, "stock": np.arange(60.0) % 7}), steps * 1.5


def shapes():
    """Data of each shape that the built-in grammars tell apart. The labels are 1 and 2."""
    rng = np.random.default_rng(2)
    found = {
        "messy": messy_frame(100)[0],
        "texts": texts(900)[0],
        "sparse": sparse.csr_array(rng.random((900, 150)).round()),
        "wide": rng.random((60, 450)),
        "medium": rng.random((4_000, 8)),
        "long": rng.random((110_000, 2)),
    }
    return {name: (X, 1 + (np.arange(np.shape(X)[0]) % 3 > 0)) for name, X in found.items()}
