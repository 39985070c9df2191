"""Embedding the classes' sentences."""

import numpy as np

from polyphony.config.schema import Semantic
from polyphony.training.pretrained import downloading

PINNED = {"sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"}


def text_revision(config: Semantic) -> str | None:
    return config.revision or PINNED.get(config.text_model)


def embed_sentences(sentences: list[str], config: Semantic) -> np.ndarray:
    """(sentences, embedding), of unit length."""
    from sentence_transformers import SentenceTransformer  # Deferred: it takes seconds to import.
    from transformers.utils import logging

    logging.disable_progress_bar()
    with downloading(config.text_model, "semantic.text_model"):
        model = SentenceTransformer(config.text_model, device="cpu", revision=text_revision(config))
    return np.asarray(model.encode(sentences, normalize_embeddings=True), np.float32)
