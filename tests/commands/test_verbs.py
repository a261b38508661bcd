import re
import subprocess
import sys
from importlib import import_module

import pytest

from phenojax.commands.main import main


def test_every_verb_has_its_file(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    verbs = re.findall(r"^    (\w+) ", capsys.readouterr().out, re.M)
    assert {"analyze", "train"} < set(verbs)
    for verb in verbs:
        assert callable(import_module(f"phenojax.commands.{verb}").main)


@pytest.mark.parametrize(
    ("module", "heavy"), [("main", {"numpy", "jax"}), ("measure", {"jax", "matplotlib"})]
)
def test_help_and_measure_import_nothing_that_they_do_not_need(module, heavy):
    code = f"import sys, phenojax.commands.{module}; assert not {heavy} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)
