"""The ONNX and C exports, run by onnxruntime and gcc, against fedmq's own predictions."""

import json
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest

from fedmq.exports import save_model
from fedmq_core.learning.model import Model
from fedmq_core.tasks.task import Task
from tests.support.data import task, write_readings
from tests.support.fleets import run

CENTRE = [101325.0, 52.1234, 0.0, -3e-7, 21.7]
SPREAD = [40.0, 0.001, 1.0, 1e-9, 1e-9]  # the last is a column that never varied
AWKWARD = ['a"b\\', "*/ x /*", "what??/", "two\nlines\r", "°C 温度 😀1", "$prefix %s \\0"]
PRIVACY = {"epsilon": 3.0, "delta": 1e-6, "unit": "row", "mechanism": "gaussian", "noise": "shared"}
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-Wconversion", "-Wshadow", "-O2"]
COMPILERS = {"c": ["gcc", "-std=c99"], "c++": ["g++", "-std=c++11", "-x", "c++"]}
EACH_KIND = pytest.mark.parametrize("classes", [0, 2, 5], ids=["linear", "two", "five"])

# Reads rows of raw doubles, and prints the prediction and the probabilities for each.
PREDICTING = r"""
#include <math.h>
#include <stdio.h>
typedef double wide;
#ifdef NARROW
#define double float
#endif
#include "m.h"
int main(void) {
    wide read[M_FEATURES];
    while (fread(read, sizeof read, 1, stdin)) {
        double row[M_FEATURES];
        for (int j = 0; j < M_FEATURES; j++) row[j] = (double)read[j];
        printf("%.17g", (wide)m_predict(row));
#ifdef M_CLASSES
        double probabilities[M_CLASSES];
        m_predict_proba(row, probabilities);
        for (int k = 0; k < M_CLASSES; k++) printf(" %.17g", (wide)probabilities[k]);
#endif
        puts("");
    }
}
"""


def made_up(classes, /, **changes):
    generator = np.random.default_rng(classes)
    weights = generator.normal(size=(len(CENTRE) + 1, classes if classes > 2 else 1))
    weights[2, 0] = 1e-60  # too small for a float
    fields = {
        "format": 1,
        "label": "y",
        "classes": [f"c{number}" for number in range(classes)],
        "features": [f"f{number}" for number in range(len(CENTRE))],
        "centre": CENTRE,
        "spread": SPREAD,
        "weights": weights.tolist(),
        "priorities": [1.0, 20.0, 1.0, 4.0, 1.0][:classes],
        "label_centre": None if classes else -101325.0,
        "label_spread": None if classes else 40.0,
    }
    return Model(**fields | PRIVACY | changes)


def rows():
    generator = np.random.default_rng(0)
    features = CENTRE + SPREAD * generator.normal(scale=3, size=(2000, len(CENTRE)))
    features[:, -1] = CENTRE[-1]
    wild = generator.random(features.shape) < 0.1
    features[wild] = generator.choice([np.nan, np.inf, -np.inf, 1e308, -1e308], wild.sum())
    features[0] = np.nan
    return features


def compiled_and_run(folder, source, *flags, language="c", given=b""):
    (folder / "main.c").write_text(source)
    command = [*COMPILERS[language], *STRICT, *flags, "main.c", "-o", "main", "-lm"]
    built = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    return subprocess.run(folder / "main", input=given, capture_output=True, check=True).stdout


def predicted_in_c(folder, model, *flags, language="c", features=None):
    given = (rows() if features is None else features).tobytes()
    save_model(model, folder / "m.h")
    text = compiled_and_run(folder, PREDICTING, *flags, language=language, given=given)
    printed = np.loadtxt(text.splitlines(), ndmin=2)
    return printed[:, 0], printed[:, 1:]


@EACH_KIND
@pytest.mark.parametrize("count", [0, 1, 2000])
def test_onnxruntime_predicts_as_fedmq_does(tmp_path, classes, count):
    model, features = made_up(classes), rows()[:count]
    save_model(model, tmp_path / "m.onnx")
    onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
    outputs = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"features": features})
    np.testing.assert_allclose(outputs[0], model.predict(features), rtol=1e-13, strict=True)
    if classes:
        np.testing.assert_allclose(outputs[1], model.predict_proba(features), atol=1e-12)


def test_onnx_carries_the_names_and_the_guarantee(tmp_path):
    save_model(made_up(5, features=AWKWARD[:5], classes=AWKWARD[1:]), tmp_path / "m.onnx")
    exported = onnx.load(tmp_path / "m.onnx")
    metadata = {entry.key: json.loads(entry.value) for entry in exported.metadata_props}
    names = {"label": "y", "features": AWKWARD[:5], "classes": AWKWARD[1:]}
    assert metadata == names | {"privacy": PRIVACY | {"protects": "reading"}}
    assert {node.domain for node in exported.graph.node} == {""}


@EACH_KIND
@pytest.mark.parametrize("language", COMPILERS)
def test_c_predicts_as_fedmq_does(tmp_path, classes, language):
    model = made_up(classes)
    predictions, probabilities = predicted_in_c(tmp_path, model, language=language)
    np.testing.assert_allclose(predictions, model.predict(rows()), rtol=1e-8)
    if classes:
        np.testing.assert_allclose(probabilities, model.predict_proba(rows()), atol=1e-6)


@EACH_KIND
def test_c_stays_close_where_a_double_has_32_bits(tmp_path, classes):
    model = made_up(classes)
    flags = ["-DNARROW", "-fsingle-precision-constant", "-Wno-conversion", "-Wno-float-conversion"]
    predictions, probabilities = predicted_in_c(tmp_path, model, *flags)
    assert np.isclose(predictions, model.predict(rows()), rtol=0, atol=0.5).mean() > 0.998
    if classes:
        np.testing.assert_allclose(probabilities, model.predict_proba(rows()), atol=0.005)
    marked = [line for line in (tmp_path / "m.h").read_text().splitlines() if "32-bit" in line]
    assert [line.split()[0] for line in marked] == ['"f4",']


@EACH_KIND
@pytest.mark.parametrize("language", COMPILERS)
@pytest.mark.parametrize("has_recipe", [False, True])
def test_the_numbers_in_missing_count_as_gaps_everywhere(tmp_path, classes, language, has_recipe):
    windows = {"every": 4, "window": 4, "statistics": ["last", "mean", "min", "slope", "max"]}
    stated = {"label": "y", "model": "linear", "features": ["x"], "rows": windows}
    recipe = Task.model_validate(stated).columns.recipe
    plain = made_up(
        classes, **{"recipe": recipe, "features": recipe.features} if has_recipe else {}
    )
    model = plain.replace(missing=[-999.9, 65535.0, 1e-60])

    generator, features, with_gaps = np.random.default_rng(1), rows(), rows()
    features[1] = with_gaps[1] = 0  # no gap, though a float would round 1e-60 to it
    marked = generator.random(features.shape) < 0.2
    features[marked] = generator.choice([*model.missing, np.float32(-999.9)], marked.sum())
    is_reading = [True, not has_recipe, True, not has_recipe, True]
    with_gaps[marked] = np.where(is_reading, np.nan, features)[marked]
    expected = plain.predict(with_gaps)
    assert (plain.predict(features) != expected).any()

    save_model(model, tmp_path / "m.onnx")
    onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
    for predictions in (
        model.predict(features),
        onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"features": features})[0],
        predicted_in_c(tmp_path, model, language=language, features=features)[0],
    ):
        np.testing.assert_allclose(predictions, expected, rtol=1e-8)


@pytest.mark.parametrize("language", COMPILERS)
def test_names_stay_text_in_c(tmp_path, language):
    model = made_up(5, label=AWKWARD[5], features=AWKWARD[:5], classes=AWKWARD[1:])
    save_model(model, tmp_path / "m.h")
    source = """
        #include <stdio.h>
        #include "m.h"
        int main(void) {
            printf("%s", M_LABEL);
            for (int j = 0; j < M_FEATURES; j++) printf("|%s", m_feature_name(j));
            for (int k = 0; k < M_CLASSES; k++) printf("|%s", m_class_name(k));
        }
    """
    printed = compiled_and_run(tmp_path, source, language=language).decode()
    assert printed.split("|") == [model.label, *model.features, *model.classes]
    assert (tmp_path / "m.h").read_bytes().isascii()


def test_models_share_a_program_under_prefixes_from_their_file_names(tmp_path):
    prefixes = {
        "Pump-3.v2.H": "pump_3_v2",
        "2 fans.h": "model_2_fans",
        "泵.h": "u6cf5",
        "風.h": "u98a8",
        '*"??\n.h': "model",
    }
    flags = []
    for name in prefixes:
        save_model(made_up(2), tmp_path / name)
        flags += ["-include", (tmp_path / name).rename(tmp_path / f"{len(flags)}.h")]
    calls = " + ".join(f"{prefix}_predict(row)" for prefix in prefixes.values())
    source = f"int main(void) {{ double row[5] = {{0}}; return ({calls}) % {len(prefixes)}; }}\n"
    compiled_and_run(tmp_path, source, *flags, *flags)


def test_two_models_with_one_prefix_do_not_compile(tmp_path):
    save_model(made_up(5), tmp_path / "a-b.h")
    save_model(made_up(5, label="other"), tmp_path / "a_b.h")
    with pytest.raises(AssertionError, match="redefinition"):
        compiled_and_run(tmp_path, '#include "a-b.h"\n#include "a_b.h"\nint main(void) {}\n')


def test_commands_choose_the_format_by_the_suffix(tmp_path):
    made_up(2).save(tmp_path / "m.json")
    for name in ("out.ONNX", "out.H", "out.model"):
        run("fedmq", "export", "m.json", "--out", name, cwd=tmp_path)
    onnx.checker.check_model(onnx.load(tmp_path / "out.ONNX", format="protobuf"))
    assert "out_predict_proba" in (tmp_path / "out.H").read_text()
    assert Model.load(tmp_path / "out.model") == made_up(2)
    refused = run("fedmq", "export", "out.H", "--out", "back.json", cwd=tmp_path, fails=True)
    assert "Give the model's .json file" in refused.stderr
    write_readings(tmp_path / "a.csv")
    run("fedmq", "simulate", ".", "--label", "state", "--out", "new.onnx", cwd=tmp_path)
    onnx.checker.check_model(tmp_path / "new.onnx")


def test_without_the_onnx_package_no_job_is_started(fleet):
    fleet.fedmq("init")
    task().save(fleet.folder / "task.toml")
    script = "import sys; sys.modules['onnx'] = None; from fedmq.cli import main; main()"
    arguments = ["train", "--fleet", fleet.path, "task.toml", "--out", "m.onnx"]
    command = [sys.executable, "-c", script, *arguments]
    result = subprocess.run(command, cwd=fleet.folder, capture_output=True, text=True, timeout=60)
    assert result.returncode
    assert "pip install onnx" in result.stderr
    assert fleet.status()["jobs"] == []
