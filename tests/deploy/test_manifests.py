"""The chart and examples on a real API server, where no pod runs, and the other files under their checkers."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from fairwatch.config.load import load_config
from tests.support import ROOT
from tests.support.daemon import eventually, free_port
from tests.support.programs import need
from tests.support.servers import server

DEPLOY = ROOT / "deploy"
CHART, VALUES = DEPLOY / "helm/fairwatch", DEPLOY / "examples/values.yaml"
OPERATOR = "monitoring.coreos.com"


def tool(name):
    return shutil.which(name, path=ROOT / ".rigs/deploy/bin") or need(name)


def run(name, *arguments, env=None, fails=False):
    result = subprocess.run([tool(name), *map(str, arguments)], capture_output=True, text=True, env=env, timeout=240)
    assert bool(result.returncode) == fails, result.stdout + result.stderr
    return result.stderr if fails else result.stdout


def stand_in_definition(kind):
    """It takes any fields: the operator's own schemas are not part of this repository."""
    plural, anything = f"{kind.lower()}s", {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": anything}}
    names = {"kind": kind, "plural": plural}
    spec = {"group": OPERATOR, "scope": "Namespaced", "names": names, "versions": [version]}
    return {"metadata": {"name": f"{plural}.{OPERATOR}"}, "spec": spec}


@pytest.fixture
def cluster(tmp_path):
    """A client of the API server, whose namespace `ml` admits only restricted pods, and an environment for Helm."""
    store, peers, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    url = f"https://127.0.0.1:{port}"
    run("openssl", "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", tmp_path / "key")
    (tmp_path / "tokens").write_text("test,admin,1,system:masters\n")
    etcd = [tool("etcd"), f"--listen-client-urls={store}", f"--advertise-client-urls={store}"]
    etcd += [
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
    ]
    options = f"""--etcd-servers={store} --secure-port={port} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
        --endpoint-reconciler-type=none --cert-dir=certs --token-auth-file=tokens --service-account-key-file=key
        --service-account-signing-key-file=key --service-account-issuer={url} --service-cluster-ip-range=10.0.0.0/24
        --disable-admission-plugins=ServiceAccount"""
    access = {
        "clusters": [{"name": "test", "cluster": {"server": url, "insecure-skip-tls-verify": True}}],
        "users": [{"name": "test", "user": {"token": "test"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "ml"}}],
        "current-context": "test",
    }
    (tmp_path / "kubeconfig").touch(0o600)
    (tmp_path / "kubeconfig").write_text(json.dumps(access))
    command, client = [tool("kube-apiserver"), *options.split()], {"headers": {"Authorization": "Bearer test"}}
    with (
        server(etcd, tmp_path, store, "/health"),
        server(command, tmp_path, url, "/readyz", verify=False, **client) as api,
    ):
        namespace = {"metadata": {"name": "ml", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
        api.post("/api/v1/namespaces", json=namespace).raise_for_status()
        for kind in ("ServiceMonitor", "PrometheusRule"):
            api.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", json=stand_in_definition(kind))
        eventually(lambda: len(api.get(f"/apis/{OPERATOR}/v1").text.split('"singularName"')) == 3)
        yield api, {"HOME": str(tmp_path), "KUBECONFIG": str(tmp_path / "kubeconfig")}


def test_the_chart_installs_and_upgrades_and_the_sidecar_applies(cluster):
    api, env = cluster

    def get(kind, name="prod-fairwatch", group="api/v1"):
        return api.get(f"/{group}/namespaces/ml/{kind}/{name}").raise_for_status().json()

    def admitted_pod(name):
        template = get("statefulsets", name, "apis/apps/v1")["spec"]["template"]
        template["spec"]["volumes"].append({"name": "state", "persistentVolumeClaim": {"claimName": "state"}})
        template["metadata"]["name"] = name
        answer = api.post("/api/v1/namespaces/ml/pods?dryRun=All", json=template)
        assert answer.is_success, answer.text
        return answer.json()

    assert "image.repository is required" in run(
        "helm", "install", "x", CHART, "--set=config.models.m=1", env=env, fails=True
    )
    run("helm", "install", "prod", CHART, "-f", VALUES, env=env)
    pod, service, tokens = admitted_pod("prod-fairwatch"), get("services"), get("secrets")["data"]
    [container] = pod["spec"]["containers"]
    config = load_config(yaml.safe_load(get("configmaps")["data"]["fairwatch.yaml"]))
    assert config.listen == f"0.0.0.0:{container['ports'][0]['containerPort']}"
    assert {"name": "state", "mountPath": str(config.state_dir.parent)} in container["volumeMounts"]
    assert service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    assert {item["valueFrom"]["secretKeyRef"]["key"] for item in container["env"]} == tokens.keys()
    assert len(set(tokens.values())) == 3

    monitor = get("servicemonitors", group=f"apis/{OPERATOR}/v1")
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert monitor["metadata"]["labels"]["release"] == "monitoring"
    rules = get("prometheusrules", group=f"apis/{OPERATOR}/v1")["spec"]
    assert rules == yaml.safe_load((DEPLOY / "prometheus/rules.yml").read_text())
    boards = {name: json.loads(text) for name, text in get("configmaps", "prod-fairwatch-dashboards")["data"].items()}
    assert boards == {path.name: json.loads(path.read_text()) for path in (ROOT / "grafana/dashboards").iterdir()}

    run("helm", "upgrade", "prod", CHART, "-f", VALUES, "--set=config.models.loans.min_support=50", env=env)
    assert get("secrets")["data"] == tokens
    assert admitted_pod("prod-fairwatch")["metadata"]["annotations"] != pod["metadata"]["annotations"]

    run("kubectl", "apply", "--validate=strict", "-f", DEPLOY / "examples/sidecar.yaml", env=env)
    admitted_pod("loans")
    load_config(yaml.safe_load(get("configmaps", "loans-fairwatch")["data"]["fairwatch.yaml"]))


def test_the_compose_file_is_valid_and_mounts_files_that_exist(tmp_path):
    names = ("FAIRWATCH_WRITE_TOKEN", "FAIRWATCH_READ_TOKEN", "FAIRWATCH_ADMIN_TOKEN", "GRAFANA_PASSWORD")
    command = (
        "docker-compose",
        "--env-file",
        os.devnull,
        "-f",
        DEPLOY / "compose/compose.yaml",
        "config",
        "--format=json",
    )
    env = {"HOME": str(tmp_path)}
    assert "set it in .env" in run(*command, env=env, fails=True)
    services = json.loads(run(*command, env=env | dict.fromkeys(names, "x")))["services"].values()
    mounted = [Path(item["source"]) for service in services for item in service["volumes"] if item["type"] == "bind"]
    assert mounted
    assert [path for path in mounted if not path.exists()] == []
    assert {port["host_ip"] for service in services for port in service["ports"]} == {"127.0.0.1"}
    load_config(DEPLOY / "compose/fairwatch.yaml")


def test_the_unit_is_valid_and_hardened(tmp_path):
    unit = tmp_path / "fairwatch.service"
    text = (DEPLOY / "systemd/fairwatch.service").read_text()
    # The checker wants the programs to exist.
    unit.write_text(text.replace("/opt/fairwatch/bin/fairwatch", "/bin/true").replace("/bin/kill", "/bin/true"))
    run("systemd-analyze", "verify", "--recursive-errors=no", unit)
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
