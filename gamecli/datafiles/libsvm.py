"""LIBSVM's format: in each line a label, and then pairs of an index and a value."""

import array
import io
import re

import numpy as np

from gamecli import limits
from gamecli.datafiles.checking import checked
from gamecli.datafiles.choice import Choice, Contents
from gamecli.datafiles.text import as_utf8
from gamecli.errors import InputError

LINE = re.compile(rb"\s*([^\s:]+)(?:\s+qid:\S+)?((?:\s+\d{1,15}:[^\s:]+)*+)\s*")


def read_libsvm(content: bytes, choice: Choice) -> Contents:
    import scipy.sparse  # importing it takes a while

    if choice.key not in ("features", "labels"):
        raise InputError("a LIBSVM file takes `key: features` or `key: labels`")
    labels, pairs = array.array("d"), array.array("d")
    line_numbers, ends = list[int](), [0]
    for number, line in enumerate(io.BytesIO(as_utf8(content, choice.encoding)), 1):
        if not (line := line.partition(b"#")[0]).strip():
            continue
        try:
            if not (parts := LINE.fullmatch(line)):
                raise ValueError
            labels.append(float(parts[1]))
            if choice.key == "features":
                pairs.extend(map(float, parts[2].replace(b":", b" ").split()))
        except ValueError:
            raise InputError(f"line {number}: expected a label, then pairs such as 3:0.5") from None
        line_numbers.append(number)
        ends.append(len(pairs) // 2)
    if choice.key == "labels" or not pairs:
        return Contents(checked(np.array(labels if choice.key == "labels" else [])))

    def line_of(entry: np.intp) -> int:
        return line_numbers[np.searchsorted(ends, entry, "right") - 1]

    indices, values = np.frombuffer(pairs).reshape(-1, 2).T
    first = int(min(indices.min(), 1)) if choice.first_index is None else choice.first_index
    if indices.min() < first:
        raise InputError(
            f"line {line_of(indices.argmin())}: it has the index 0; add `first_index: 0`"
        )
    needed = int(indices.max()) - first + 1
    if needed > (width := choice.width or needed):
        raise InputError(f"line {line_of(indices.argmax())}: it needs a `width` of {needed}")
    limits.ENTRIES.check(width)
    columns = indices.astype(np.int64) - first
    matrix = scipy.sparse.csr_array((values.copy(), columns, ends), (len(labels), width))
    lengths = np.diff(ends)
    matrix.sum_duplicates()
    if (is_shorter := np.diff(matrix.indptr) < lengths).any():
        raise InputError(f"line {line_numbers[is_shorter.argmax()]}: an index comes twice")
    return Contents(checked(matrix), [f"its indices count from {first}"])
