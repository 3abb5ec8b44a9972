import subprocess
import sys
from pathlib import Path


def test_odd_files_give_a_sound_log_or_a_refusal_within_the_caps():
    script = Path(__file__).with_name("fuzzing.py")
    done = subprocess.run([sys.executable, script, "1", "400"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert 100 < int(done.stdout) < 350  # both outcomes are tried
