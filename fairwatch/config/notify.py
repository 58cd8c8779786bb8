"""`notify`: where alerts are sent when there is no Prometheus."""

from fairwatch.config.base import Section


class Notify(Section):
    pass
