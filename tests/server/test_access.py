import ssl
import subprocess
from contextlib import closing

import httpx
import pytest
from starlette.exceptions import HTTPException

from fairwatch.common.errors import ConfigError
from fairwatch.config.load import load_config
from fairwatch.server.access import Guard
from tests.support.daemon import RunningDaemon, cli
from tests.support.logs import config_for, make_log
from tests.support.programs import need
from tests.support.tokens import TOKENS, bearer, export_tokens, write_tokens

ROWS = "/v1/models/m/predictions"


def status(config, method, **headers):
    pairs = [(name.replace("_", "-").encode(), value.encode()) for name, value in headers.items()]
    try:
        Guard.of(load_config(config_for() | config)).check({"method": method, "path": ROWS, "headers": pairs})
    except HTTPException as refusal:
        return refusal.status_code
    return 200


@pytest.mark.parametrize(
    ("method", "headers", "expected"),
    [
        ("POST", {"host": "127.0.0.1:9747"}, 200),
        ("GET", {"host": "[::1]:9747"}, 200),
        ("GET", {"host": "fair.example"}, 200),
        ("POST", {"host": "localhost:9747", "origin": "http://localhost:9747"}, 200),
        ("GET", {"host": "localhost:9747", "sec_fetch_site": "cross-site"}, 200),
        ("GET", {"host": "rebound.example:9747"}, 403),
        ("GET", {"host": "127.0.0.1.rebound.example"}, 403),
        ("POST", {"host": "localhost:9747", "origin": "http://localhost:3000"}, 403),
        ("POST", {"host": "localhost:9747", "origin": "null"}, 403),
        ("POST", {"host": "localhost:9747", "sec_fetch_site": "same-site"}, 403),
    ],
)
def test_on_loopback_links_work_but_another_origin_can_neither_read_nor_post(method, headers, expected):
    assert status({"public_url": "https://fair.example"}, method, **headers) == expected


@pytest.mark.parametrize(
    ("tokens", "cause"),
    [
        ({"write": TOKENS["write"]}, "FAIRWATCH_READ_TOKEN, FAIRWATCH_ADMIN_TOKEN"),
        (TOKENS | {"read": TOKENS["admin"]}, "must differ"),
        (TOKENS | {"read": "short"}, "at least 16"),
    ],
)
def test_another_address_needs_three_good_tokens(monkeypatch, tokens, cause):
    export_tokens(monkeypatch, tokens)
    with pytest.raises(ConfigError, match=cause):
        Guard.of(load_config(config_for() | {"listen": "0.0.0.0:9747"}))


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=fair -keyout key -out cert"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([need("openssl"), *request.split(), *names], cwd=folder, check=True, capture_output=True)
    write_tokens(folder)
    secure = {
        "access": {f"{role}_token_file": role for role in TOKENS},
        "tls": {"cert_file": "cert", "key_file": "key"},
    }
    running, trust = RunningDaemon(folder, config_for() | secure), ssl.create_default_context(cafile=folder / "cert")
    running.http = httpx.Client(
        base_url=running.url.replace("http", "https"), verify=trust, trust_env=False, timeout=60
    )
    with closing(running):
        yield running.start()


@pytest.mark.parametrize(
    ("method", "path", "allowed"),
    [
        ("GET", "/metrics", {"read", "admin"}),
        ("GET", "/v1/models/m", {"read", "admin"}),
        ("POST", ROWS, {"write"}),
        ("POST", "/v1/models/m/erase", {"admin"}),
        ("DELETE", "/v1/models/m", {"admin"}),
    ],
)
def test_each_token_opens_only_its_own_routes(guarded, method, path, allowed):
    assert guarded.http.request(method, path).status_code == 401
    for role, token in TOKENS.items():
        for way in ({"headers": bearer(role)}, {"auth": ("anyone", token)}):
            code = guarded.http.request(method, path, **way).status_code
            assert code in ((200, 400) if role in allowed else (403,))


def test_only_events_take_a_token_in_the_url(guarded):
    token = {"token": TOKENS["write"]}
    assert guarded.http.post("/v1/models/m/events", params=token).status_code not in (401, 403)
    assert guarded.http.post(ROWS, params=token).status_code == 401


def test_commands_reach_it_and_nothing_leaks(guarded):
    guarded.http.post(ROWS, content=make_log(50).write_ndjson(), auth=("", TOKENS["write"]))
    assert cli("erase", "-c", guarded.config_path, "7", "8").stdout == "Erased 2 stored rows for 2 ids.\n"
    assert "token-0123" not in guarded.log_path.read_text()
    state = guarded.folder / "state"
    assert not [path for path in (state, *state.rglob("*")) if path.stat().st_mode & 0o077]
