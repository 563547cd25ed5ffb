import os
import time
from pathlib import Path

from gamecli.papers.background_process import background_process


def test_it_says_whether_the_work_was_done(capfd):
    for worked in (True, False):  # the second time, the folder exists
        with background_process(os.mkdir, "made") as background:
            assert background.wait_for_success() is worked
    assert Path("made").is_dir()
    assert capfd.readouterr() == ("", "")


def test_work_that_nobody_waits_for_is_ended():
    with background_process(time.sleep, 600) as background:
        assert background.is_running()
    assert not background.wait_for_success()
