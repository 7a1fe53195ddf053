"""What a user of pandas and scikit-learn would write. It runs in their environment.

peer.py convert MODEL.json PIPELINE
peer.py predict PIPELINE FILE STYLE
peer.py api PIPELINE
"""

import json
import sys
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd


def convert(source, target):
    """To the pipeline that does what the model does."""
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    model = json.loads(Path(source).read_text())
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
    rows = pd.DataFrame([model["centre"]] * len(model["classes"]), columns=model["features"])
    pipeline.fit(rows, model["classes"])
    weights, regression = np.array(model["weights"]), pipeline[-1]
    pipeline[1].scale_ = np.array(model["spread"])
    regression.coef_, regression.intercept_ = weights[:-1].T, weights[-1]
    regression.classes_ = np.array(model["classes"], object)
    joblib.dump(pipeline, target)


def predict(source, file, style):
    pipeline = joblib.load(source)
    features = pipeline.feature_names_in_
    if style == "JSON":
        table = pd.read_json(file, lines=True, convert_dates=False)
    elif style == "nested JSON":
        with Path(file).open() as lines:
            table = pd.json_normalize(list(map(json.loads, lines)))
    else:
        german = {"sep": ";", "decimal": ","} if style == "German" else {}
        table = pd.read_csv(file, usecols=features, **german)
    chances = pipeline.predict_proba(table[features])
    result = pd.DataFrame(chances, columns=[f"p_{name}" for name in pipeline.classes_])
    result.insert(0, "prediction", pipeline.classes_[chances.argmax(axis=1)])
    sys.stdout.reconfigure(write_through=False)
    result.to_csv(sys.stdout, index=False, float_format="%.6f")


def api(source):
    from stopwatch import print_predict_seconds

    warnings.simplefilter("ignore")  # that an array has no column names
    pipeline = joblib.load(source)
    print_predict_seconds(pipeline, pipeline[-1])


if __name__ == "__main__":
    {"convert": convert, "predict": predict, "api": api}[sys.argv[1]](*sys.argv[2:])
