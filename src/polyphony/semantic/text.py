"""Embedding the classes' sentences."""

import numpy as np

from polyphony.hub import downloading


def embed_sentences(sentences: list[str], name: str, revision: str | None) -> np.ndarray:
    """(sentences, embedding), of unit length."""
    from sentence_transformers import SentenceTransformer  # Deferred: it takes seconds to import.
    from transformers.utils import logging

    logging.disable_progress_bar()
    with downloading(name, "semantic.text_model"):
        model = SentenceTransformer(name, device="cpu", revision=revision)
    return np.asarray(model.encode(sentences, normalize_embeddings=True), np.float32)
