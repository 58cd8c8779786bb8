"""fairwatch on Spark: `report` for a batch DataFrame, and `Sink` for a stream. It needs the `spark` extra."""

from fairwatch.spark.batch import report
from fairwatch.spark.streaming import Sink

__all__ = ["Sink", "report"]
