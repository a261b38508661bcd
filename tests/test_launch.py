import subprocess
import sys

import pytest

import launch
from phenojax.commands.arguments import parse_arguments


@pytest.mark.parametrize(
    "call",
    [
        ["--config=cotton"],
        ["--config", "C:\\configs\\mine.py", "--workdir", "run", "--verbose"],
        ["--config.seed=1", "--config=configs/cotton.py", "--config.paper_schedule", "False"],
        ["--config=finetune", "--config.data.unmarked=('bud', 'flower')", "--config.init=cotton"],
        ["--config=cotton", "--coordinator=first:1234", "--processes=2", "--process-id=1"],
    ],
)
def test_the_flags_are_those_of_the_train_command(call):
    assert launch.parse_flags(["launch.py", *call]) == parse_arguments(["train", *call])


def test_flags_may_come_from_a_file(tmp_path):
    (tmp_path / "flags").write_text("--config=cotton\n--config.train.steps=7\n")
    flags = launch.parse_flags(["launch.py", f"--flagfile={tmp_path / 'flags'}"])
    assert (flags.config, flags.overrides) == ("cotton", {"train.steps": "7"})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ([], "required: --config"),
        (["--config=cotton", "--config.trian.steps=3"], "did you mean train.steps?"),
        (["--flagfile=absent"], "absent"),
    ],
)
@pytest.mark.slow
def test_a_wrong_call_gets_a_message_and_no_traceback(call, message, tmp_path):
    command = [sys.executable, launch.__file__, *call]
    ended = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert ended.returncode == 2
    assert message in ended.stderr
    assert "Traceback" not in ended.stderr
