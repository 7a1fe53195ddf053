"""A model as one C99 header, for microcontrollers."""

import hashlib
import re
import textwrap
from collections.abc import Iterable
from string import Template

import numpy as np

from fedmq.wording import describe_privacy
from fedmq_core.learning.model import Model
from fedmq_core.learning.predictor import INPUT_LIMIT, class_scores
from fedmq_core.records import Floats

COARSEST_STEP = 0.01  # in spreads, between the neighbouring 32-bit numbers at a feature's centre

# Users' text goes only into string literals, never into comments. The guard carries a digest so
# that two models with one prefix fail to compile, where one would silently stand in for the other.
_HEADER = Template("""\
/* A model written by fedmq. It is C99 and C++, and allocates nothing.
 *
 * Give the features in their natural units, in the order of ${prefix}_feature_name.
 * NAN stands for a missing one; -ffast-math breaks that.
 *
$privacy
 */
#ifndef $guard
#define $guard

#include <math.h>

#define ${PREFIX}_LABEL $label
#define ${PREFIX}_FEATURES $feature_count

static inline const char *${prefix}_feature_name(int feature) {
    static const char *const names[${PREFIX}_FEATURES] = {
$feature_names
    };
    return names[feature];
}

/* The centre comes off first, so a large offset costs no more precision than the reading has. */
static inline double ${prefix}_standardised(const double features[], int feature) {
    static const double centre[${PREFIX}_FEATURES] = {
$centre
    };
    static const double spread[${PREFIX}_FEATURES] = {
$spread
    };
    const double input = (features[feature] - centre[feature]) / spread[feature];
$sentinels    if (isnan(input)) return 0;
    return input > $limit ? $limit : input < -$limit ? -$limit : input;
}

static inline void ${prefix}_scores(const double features[], double scores[]) {
    /* A row for each feature, and a last one for the bias. */
    static const float weights[${PREFIX}_FEATURES + 1][$columns] = {
$weights
    };
    for (int k = 0; k < $columns; k++) scores[k] = (double)weights[${PREFIX}_FEATURES][k];
    for (int feature = 0; feature < ${PREFIX}_FEATURES; feature++) {
        const double input = ${prefix}_standardised(features, feature);
        for (int k = 0; k < $columns; k++) scores[k] += input * (double)weights[feature][k];
    }
}

$predictions
#endif
""")

_SENTINELS = Template("""\
    /* Numbers that stand for no reading, in the features that are readings. */
    static const double missing[$count] = {
$missing
    };
    static const unsigned char is_reading[${PREFIX}_FEATURES] = {
$is_reading
    };
    for (int k = 0; k < $count; k++) {
        if (is_reading[feature] && features[feature] == missing[k]) return 0;
    }
""")

_LOGISTIC = Template("""\
#define ${PREFIX}_CLASSES $class_count

static inline const char *${prefix}_class_name(int position) {
    static const char *const names[${PREFIX}_CLASSES] = {
$class_names
    };
    return names[position];
}

/* The position of the class whose probability times its priority is highest. */
static inline int ${prefix}_predict(const double features[]) {
    static const double log_priorities[${PREFIX}_CLASSES] = {
$log_priorities
    };
    double scores[${PREFIX}_CLASSES];
    int best = 0;
    ${prefix}_scores(features, scores);
    for (int k = 0; k < ${PREFIX}_CLASSES; k++) {
        scores[k] += log_priorities[k];
        if (scores[k] > scores[best]) best = k;
    }
    return best;
}

/* Writes ${PREFIX}_CLASSES probabilities. */
static inline void ${prefix}_predict_proba(const double features[], double probabilities[]) {
    double scores[${PREFIX}_CLASSES], total = 0;
    int best = 0;
    ${prefix}_scores(features, scores);
    for (int k = 0; k < ${PREFIX}_CLASSES; k++) {
        if (scores[k] > scores[best]) best = k;
    }
    for (int k = 0; k < ${PREFIX}_CLASSES; k++) {
        probabilities[k] = exp(scores[k] - scores[best]);
        total += probabilities[k];
    }
    for (int k = 0; k < ${PREFIX}_CLASSES; k++) probabilities[k] /= total;
}
""")

_LINEAR = Template("""\
/* The label, in its own unit. */
static inline double ${prefix}_predict(const double features[]) {
    double score;
    ${prefix}_scores(features, &score);
    return $label_centre + $label_spread * score;
}
""")


def c_header(model: Model, name: str) -> str:
    """Every identifier starts with a prefix made from `name`."""
    prefix = _identifier(name)
    prefixes = {"prefix": prefix, "PREFIX": prefix.upper()}
    digest = hashlib.sha256(model.model_dump_json().encode()).hexdigest()[:8]
    weights = class_scores(model.calibrated.matrix) if model.classes else model.calibrated.matrix
    return _HEADER.substitute(
        prefixes,
        privacy=_wrapped(describe_privacy(model), indent=" * "),
        guard=f"{prefix}_{digest}_H".upper(),
        label=_string(model.label),
        feature_count=len(model.features),
        feature_names=_lines(map(_feature_name, model.features, model.centre, model.spread)),
        centre=_doubles(model.centre),
        spread=_doubles(model.spread),
        sentinels=_sentinels(model, prefixes),
        limit=INPUT_LIMIT,
        columns=weights.shape[1],
        weights="\n".join(map(_row_of_floats, weights)),
        predictions=_predictions(model, prefixes),
    )


def _sentinels(model: Model, prefixes: dict[str, str]) -> str:
    if not model.sentinels:
        return ""
    return _SENTINELS.substitute(
        prefixes,
        count=len(model.sentinels),
        missing=_doubles(model.sentinels),
        is_reading=_wrapped(", ".join(f"{each:d}" for each in model.is_reading)),
    )


def _predictions(model: Model, prefixes: dict[str, str]) -> str:
    if not model.classes:
        return _LINEAR.substitute(
            prefixes, label_centre=model.label_centre, label_spread=model.label_spread
        )
    return _LOGISTIC.substitute(
        prefixes,
        class_count=len(model.classes),
        class_names=_lines(f"{_string(name)}," for name in model.classes),
        log_priorities=_doubles(np.log(model.priorities).tolist()),
    )


def _identifier(name: str) -> str:
    """Characters outside ASCII are spelt out, so that names in other scripts stay distinct."""
    spelt = "".join(each if each.isascii() else f"u{ord(each):x}" for each in name).lower()
    words = re.findall("[a-z0-9]+", spelt)
    return "_".join(words if words and words[0][0].isalpha() else ["model", *words])


def _string(text: str) -> str:
    """In UTF-8. An octal escape ends after three digits, and `?` could start a trigraph."""
    escaped = re.sub(rb'[^ -~]|["\\?]', lambda found: b"\\%03o" % ord(found[0]), text.encode())
    return f'"{escaped.decode()}"'


def _feature_name(name: str, centre: float, spread: float) -> str:
    is_too_fine = abs(centre) * float(np.finfo(np.float32).eps) > COARSEST_STEP * spread
    return f"{_string(name)}," + " /* varies too finely for a 32-bit double */" * is_too_fine


def _doubles(numbers: list[float]) -> str:
    return _wrapped(", ".join(map(repr, numbers)))


def _row_of_floats(numbers: Floats) -> str:
    # Rounded here, as compilers warn of a literal that is too small for a float.
    return _wrapped("{" + ", ".join(f"{each!s}f" for each in numbers.astype(np.float32)) + "},")


def _lines(lines: Iterable[str]) -> str:
    return "\n".join(" " * 8 + line for line in lines)


def _wrapped(text: str, indent: str = " " * 8) -> str:
    return textwrap.fill(
        text, 100, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )
