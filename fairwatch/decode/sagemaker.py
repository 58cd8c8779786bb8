"""SageMaker's data-capture and ground-truth records as plain rows."""

from fairwatch.config.model import Model
from fairwatch.decode.batch import Batch


def unwrap_sagemaker(raw: Batch, model: Model) -> Batch:
    return raw
