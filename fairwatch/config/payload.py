"""`models.<name>.payload`: how to read a model server's requests and responses."""

from fairwatch.config.base import Section


class Payload(Section):
    pass
