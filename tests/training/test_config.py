import pytest
from ml_collections import ConfigDict

import phenojax
from phenojax import InputError
from phenojax.training.config import config_name, default_config, with_overrides

RETURNS = "from ml_collections import ConfigDict\ndef get_config(): return "
COTTON = RETURNS + "ConfigDict({'data': {'dataset': 'cotton'}, %s})"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def get_config(): pass", "must return a ConfigDict, and returns nothing"),
        (RETURNS + "{'seed': 0}", "returns a dict"),
        (RETURNS + "1 / 0", "ZeroDivisionError"),
        ("def get_config(size): pass", "missing 1 required"),
        ("def get_config(:", "SyntaxError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("config = 1", "must define a function get_config"),
        ("get_config = 1", "must define a function get_config"),
        (RETURNS + "ConfigDict()", "data.dataset: no ''; choose from"),
        (COTTON % "'network': None", "unknown config key network"),
        (COTTON % "'train': {'steps': 'many'}", "train.steps: 'many' is not a value like"),
        (COTTON % "'seed': None", "seed: None is not a value like"),
        (COTTON % "'network': {'name': 3}", "no network '3'"),
        (COTTON % "'network': {'widths': (8, 8)}", "network.encoder_blocks"),
    ],
)
def test_a_config_that_cannot_be_used_names_the_cause(source, message, tmp_path):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(InputError, match=message):
        phenojax.train(tmp_path / "mine.py", tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"data": {"dataset": "cotton"}}, "not dict. To change some keys"),
        (None, "give a config's name"),
        (ConfigDict(), "data.dataset: no ''"),
        (ConfigDict({"data": 3}), "unknown config key data"),
    ],
)
def test_what_is_not_a_config_is_refused(config, message, tmp_path):
    with pytest.raises(InputError, match=message):
        phenojax.train(config, tmp_path / "run")


def test_overrides_may_give_the_data_set_that_names_a_run():
    assert config_name(ConfigDict(), {"data.dataset": "soybean"}) == "soybean"


def test_keys_that_a_config_lacks_have_their_defaults():
    short = ConfigDict({"data": {"dataset": "cotton"}, "init": None})
    assert with_overrides(short, {}) == with_overrides(default_config("cotton"), {})
