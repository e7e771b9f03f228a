"""From text to tokens, and from tokens, spans and pairs to the columns that models learn from."""
