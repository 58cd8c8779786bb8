"""A sender's line to the hub, for one model."""

import ssl
from typing import Any
from urllib.parse import quote

import httpx

from fairwatch.common import persist
from fairwatch.common.errors import ConfigError, FairwatchError, StateError
from fairwatch.config.access import read_token
from fairwatch.config.fleet import Fleet
from fairwatch.config.model import Model
from fairwatch.fleet.reference import Reference, reading_of
from fairwatch.fleet.shipment import Shipment

STALE = httpx.codes.PRECONDITION_FAILED
_PASSING = (408, 429, 502, 503, 504)
_TIMEOUT = httpx.Timeout(60, connect=5)


class HubError(FairwatchError):
    """The hub refused, and will again until someone acts."""


class HubUnreachable(HubError):
    """It may pass with time."""


class StaleReference(HubError):
    """The hub's groups or config have changed. The rows must be summed again."""


class Link:
    def __init__(self, fleet: Fleet, name: str, model: Model) -> None:
        if not fleet.hub:
            raise ConfigError("the config needs `fleet: {hub: URL}`, the fairwatch that takes the sums")
        self._hub, self._url = fleet.hub, f"{fleet.hub.rstrip('/')}/v1/models/{quote(name, safe='')}"
        self._replica, self._reading = fleet.own_name, reading_of(model)
        token = read_token("write", fleet.token_file, "fleet.token_file")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._trust = _trust(fleet)
        self._reference: Reference | None = None
        self.heartbeat_seconds = 10.0  # until the hub says

    def reference(self) -> Reference:
        """Fetched again only once the hub has said that there is a newer one."""
        if (reference := self._reference) is None:
            try:
                reference = persist.loads(self._post("reference", b"").content)
            except StateError:
                reference = None
            if not isinstance(reference, Reference):
                raise HubError(f"{self._hub} sent no usable reference. Does it run the same fairwatch?")
            self._reference = reference
        return reference

    def send(self, **contents: Any) -> int:
        """Sends a `Shipment` with these fields. Returns the last entry of its run that the hub holds."""
        shipment = Shipment(replica=self._replica, reading=self._reading, **contents)
        reply = self._post("shipments", shipment.model_dump_json().encode())
        try:
            receipt = reply.json()
            cursor, edition = int(receipt["cursor"]), receipt["edition"]
            self.heartbeat_seconds = float(receipt["heartbeat"])
        except (ValueError, KeyError, TypeError):
            raise HubError(f"{self._hub} did not answer with a receipt. Is it a fairwatch?") from None
        if (reference := self._reference) and reference.edition != edition:
            self._reference = None
        return cursor

    def _post(self, path: str, body: bytes) -> httpx.Response:
        try:
            with httpx.Client(verify=self._trust, timeout=_TIMEOUT, trust_env=False) as client:
                reply = client.post(f"{self._url}/{path}", content=body, headers=self._headers)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise HubUnreachable(f"no hub answers at {self._hub} ({error or type(error).__name__})") from None
        if reply.is_success:
            return reply
        try:
            cause = str(reply.json()["error"])[:1000]
        except (ValueError, KeyError, TypeError):
            cause = reply.reason_phrase
        if reply.status_code == STALE:
            self._reference = None
            raise StaleReference(cause)
        if reply.status_code == httpx.codes.UNAUTHORIZED:
            cause = "it needs its write token; set `fleet.token_file`"
        refusal = HubUnreachable if reply.status_code in _PASSING else HubError
        raise refusal(f"the hub at {self._hub} answered {reply.status_code}: {cause}")


def _trust(fleet: Fleet) -> ssl.SSLContext:
    if not str(fleet.hub).startswith("https:"):
        # Loading the system's certificates takes time and memory, for nothing.
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return ssl.create_default_context(cafile=fleet.ca_file)
    except OSError as error:
        raise ConfigError(f"fleet.ca_file: {fleet.ca_file}: {error.strerror}") from None
