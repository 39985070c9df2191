"""Training the semantic TCN towards the sentence embeddings of the true classes."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from polyphony.data.examples import Example
from polyphony.data.features import channel_statistics
from polyphony.data.segments import UNLABELLED
from polyphony.hub import downloading, text_model_revision
from polyphony.model.semantic.network import SemanticTCN
from polyphony.model.semantic.params import Semantic, SemanticTraining
from polyphony.runtime.run import Run
from polyphony.training.loop import Trainer
from polyphony.training.sequences import VideoOrder, watched


def embed_classes(sentences: list[str], params: Semantic) -> tuple[np.ndarray, str | None]:
    """(classes, embedding), of unit length; and the commit of the text model that made them."""
    from sentence_transformers import SentenceTransformer  # Deferred: it takes seconds to import.
    from transformers.utils import logging

    logging.disable_progress_bar()
    revision = text_model_revision(params.text_model, params.revision)
    with downloading(params.text_model, "semantic.text_model"):
        model = SentenceTransformer(params.text_model, device="cpu", revision=revision)
    embeddings = model.encode(sentences, normalize_embeddings=True)
    return np.asarray(embeddings, np.float32), revision


def alignment_loss(predicted: Tensor, embeddings: Tensor, labels: Tensor, weight: float) -> Tensor:
    """`weight (1 - cosine) + (1 - weight) MSE`, as a mean over the labelled frames."""
    labelled = labels != UNLABELLED
    classes = labels.clamp(min=0)
    # Both terms follow from three dot products, with no target tensor as large as the prediction.
    cross = (predicted @ embeddings.T).take_along_dim(classes[..., None], -1)[..., 0]
    own = predicted.norm(dim=-1)
    target = embeddings.norm(dim=-1)[classes]
    cosine = cross / (own * target).clamp(min=1e-8)
    squared = (own**2 - 2 * cross + target**2) / predicted.shape[-1]
    per_frame = weight * (1 - cosine) + (1 - weight) * squared
    return (per_frame * labelled).sum() / labelled.sum().clamp(min=1)


class SemanticTrainer(Trainer[SemanticTCN]):
    """Trains the TCN on whole videos."""

    title = "semantic"
    memory_advice = "lower video.fps, or semantic.channels"

    def __init__(
        self,
        model: SemanticTCN,
        embeddings: np.ndarray,
        config: SemanticTraining,
        train: list[Example],
        validation: list[Example],
        run: Run,
    ) -> None:
        self.config = config
        self.train = train
        self.watched = watched(train, validation)
        self.order = VideoOrder([example.labels.shape[1] for example in train], config, run.seed)
        self.embeddings = run.runtime.tensor(embeddings)
        statistics = channel_statistics(motion for example in train for motion in example.read())
        model.start_from(*statistics, embeddings)
        model.to(run.runtime.device)
        optimizer = torch.optim.AdamW(
            model.parameters(), config.learning_rate, weight_decay=config.weight_decay, fused=True
        )
        steps = self.order.steps
        super().__init__(model, optimizer, config, steps, run, has_validation=bool(validation))

    def backward(self, step: int) -> Tensor:
        self.optimizer.zero_grad()
        total = torch.zeros((), device=self.runtime.device)
        for video in self.order.batch(step):
            example = self.train[video]
            with self.runtime.autocast():
                predicted = self.model(self.runtime.tensor(example.read()))
            labels = self.runtime.tensor(example.labels).long()
            loss = alignment_loss(predicted, self.embeddings, labels, self.config.cosine_weight)
            (loss / self.config.batch_size).backward()
            total += loss.detach()
        return total / self.config.batch_size

    def validate(self, model: SemanticTCN) -> dict[str, float]:
        return {"score": self.measure(model, self.watched)["accuracy"]}

    def measure(self, model: SemanticTCN, examples: Sequence[Example]) -> dict[str, float]:
        """How often the nearest sentence is the true one, and the mean cosine to the true one."""
        sentences = F.normalize(self.embeddings).cpu().numpy()
        right = []
        cosines = []
        for read, labels in examples:
            predicted = model.embed(read(), self.runtime)
            similarity = sentences @ predicted / np.linalg.norm(predicted, axis=1, keepdims=True)
            true = np.take_along_axis(similarity, labels[:, None], 1)[:, 0]
            right.append((similarity.argmax(1) == labels)[labels != UNLABELLED])
            cosines.append(true[labels != UNLABELLED])
        return {
            "accuracy": 100 * float(np.concatenate(right).mean()),
            "cosine": float(np.concatenate(cosines).mean()),
        }
