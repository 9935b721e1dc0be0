import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    plt.switch_backend("agg")
    yield run
    plt.close("all")


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


def test_coin(run):
    assert "fair against free: 1.197" in run("coin.py")


def test_crime(run, tmp_path):
    assert "115 models, proven complete" in run("crime.py", tmp_path / "new")
    for name in "crime_coefficients.png", "crime_models.png":
        assert plt.imread(tmp_path / "new" / name).std() > 0.05


def test_polynomial(run, tmp_path):
    output = run("polynomial.py", tmp_path)
    assert re.search("most probable of 7: 'order [12]'", output)
    assert len(output.rpartition(":")[2].split()) == 2
    assert (tmp_path / "polynomial.png").exists()


@pytest.mark.parametrize(
    ("module", "extra"), [("matplotlib", "plot"), ("sklearn", "sklearn")], ids=["plot", "sklearn"]
)
def test_without_an_extra(module, extra):
    done = python(
        f"import runpy, sys; sys.modules[{module!r}] = None\n"
        "from bayesleaps import *\n"
        f"post = runpy.run_path({str(ROOT / 'examples' / 'crime.py')!r})['post']\n"
        "print(average(*datasets.uscrime()).summary())\n"
        f"import bayesleaps; bayesleaps.{extra}"
    )
    assert "115 models" in done.stdout
    assert "by enumeration" in done.stdout
    assert done.stderr.strip().endswith(f"pip install {module.replace('sklearn', 'scikit-learn')}")


def test_importing_loads_only_numpy():
    done = python(
        "import sys, numpy; before = set(sys.modules); import bayesleaps\n"
        "new = {name.partition('.')[0] for name in set(sys.modules) - before}\n"
        "print(*new - sys.stdlib_module_names - {'numpy'}, hasattr(bayesleaps, 'absent'))"
    )
    assert done.stdout.split() == ["bayesleaps", "False"]
