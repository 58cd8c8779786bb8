import pytest

from fairwatch import ConfigError, load_config

BASE = "models:\n  m:\n    attributes:\n      region: {column: region}\n"


@pytest.fixture
def load(tmp_path):
    def from_text(text):
        (tmp_path / "c.yaml").write_bytes(text.encode() if isinstance(text, str) else text)
        return load_config(tmp_path / "c.yaml")

    return from_text


@pytest.mark.parametrize("value", ["NO", "010", "1.10", "1_000", "2026-01-01", "12:30", "true", "7"])
def test_a_logs_value_is_kept_as_written(load, value):
    model = load(BASE.replace("region}", f"region, reference_group: {value}}}")).models["m"]
    assert model.attributes["region"].reference_group == value


def test_numbers_and_booleans_may_be_spelt_any_way(load):
    text = BASE + "      s: {infer: {numeric: [x], warm_up: 10_000, allow_outputs: yes}}\n    threshold: .50\n"
    model = load(text).models["m"]
    infer = model.attributes["s"].infer
    assert (model.threshold, infer.warm_up, infer.allow_outputs) == (0.5, 10_000, True)


def test_ordinary_files_load_as_the_clean_one(load):
    for text in ("\ufeff" + BASE.replace("\n", "\r\n"), "---\n" + BASE, BASE + "    alerts:\n    sources:\n"):
        assert load(text) == load(BASE)


def test_paths_start_at_the_config(load, tmp_path):
    config = load(BASE + "    sources: [{file: logs/*.csv}]\n")
    assert (config.state_dir, config.models["m"].sources[0].file) == (tmp_path / "state", tmp_path / "logs/*.csv")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "    treshold: 0.5\n", "c.yaml:5: models.m.treshold: unknown key; did you mean `threshold`?"),
        (BASE + "threshold: 0.5\n", "c.yaml:5: threshold: unknown key here; check its indentation"),
        (BASE + "      region: {column: x}\n", "c.yaml:5: 'region' is given twice"),
        (BASE + "    windows: [1h, 1 month]\n", "c.yaml:5: models.m.windows: '1 month' is not a duration"),
        (BASE + "    windows: 1h\n", "expected a list"),
        (BASE + "    positive_label: >50K\n", "in quotes"),
        (BASE + "\tthreshold: 0.5\n", "not tabs"),
        (BASE + "    threshold: !!python/name:os.getcwd\n", "c.yaml:5: not valid YAML"),
        (BASE + "state_dir: ~nobody-by-this-name/state\n", "no home folder"),
        (BASE.replace("m:", "../m:"), "a name cannot start with a dot"),
        ("# é\n".encode("latin-1") + BASE.encode(), "save it as UTF-8"),
        ("", "`fairwatch init LOG` drafts one"),
    ],
)
def test_a_mistake_is_named_with_its_place(load, text, message):
    with pytest.raises(ConfigError) as raised:
        load(text)
    assert message in str(raised.value)
